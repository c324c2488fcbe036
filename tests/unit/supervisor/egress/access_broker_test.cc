#include "supervisor/egress/access_broker.h"

#include <gtest/gtest.h>

#include "policy/policy_file.h"

namespace redoubt::supervisor {
namespace {

using gateway_protocol::Access;

// Asks as a subverted gateway could. Every host has a route, so no name is looked up, and no test
// gets as far as a connection.
class AccessBrokerTest : public testing::Test {
 protected:
  Access ask(const std::string& host, uint16_t port = 443) {
    EXPECT_TRUE(broker_.grant({.id = 1, .host = host, .port = port, .secrets = {"KEY"}}));
    return std::exchange(access_, {});
  }
  bool is_granted(const std::string& host) {
    return ask(host).outcome == Access::Outcome::kGranted;
  }
  std::string error_of_connecting(uint64_t route) {
    EXPECT_TRUE(broker_.connect({.id = 2, .route = route}));
    return std::exchange(error_, {});
  }

  policy::Policy policy_ = policy::parse_policy(R"(
    secret = [{ env = "KEY", hosts = ["keyed.test"] }]
    network.rule = [{ host = "keyed.test" }, { host = "plain.test" },
                    { host = "asked.test", action = "ask" },
                    { host = "denied.test" }, { host = "denied.test", action = "deny" }]
    network.routes = { "keyed.test:443" = "127.0.0.1:1", "plain.test:443" = "127.0.0.1:1", "asked.test:443" = "127.0.0.1:1", "denied.test:443" = "127.0.0.1:1", "routed.test:443" = "127.0.0.1:1" })",
                                                "test", {"/project", "/home/me"})
                               .value();
  secrets::Vault vault_ =
      secrets::Vault::open(policy_.secrets, {{"KEY", "made-up-value"}}, "").value();
  policy::ProxyChoice proxies_;
  EventLoop loop_;
  Access access_;
  std::string error_;
  AccessBroker broker_{
      {loop_, policy_, proxies_, vault_, [this](const Access& access) { access_ = access; },
       [this](const gateway_protocol::SocketPassed& reply, const Fd&) { error_ = reply.error; }},
      Background::create(loop_).value()};
};

TEST_F(AccessBrokerTest, GrantsOnlyListedOrApprovedPlaces) {
  EXPECT_TRUE(is_granted("plain.test"));
  for (const char* host : {"asked.test", "denied.test", "routed.test"})
    EXPECT_FALSE(is_granted(host)) << host;
  EXPECT_EQ(ask("plain.test", 22).outcome, Access::Outcome::kRefused);
  EXPECT_FALSE(broker_.grant({.host = "127.0.0.1", .port = 443}));
  broker_.note_approved({"asked.test", 443});
  EXPECT_TRUE(is_granted("asked.test"));
}

TEST_F(AccessBrokerTest, GivesASecretOnlyWithItsOwnHost) {
  EXPECT_EQ(ask("keyed.test").credentials.at(0).values, Strings{"made-up-value"});
  EXPECT_TRUE(ask("plain.test").credentials.empty());
  EXPECT_TRUE(ask("keyed.test", 22).credentials.empty());
}

TEST_F(AccessBrokerTest, ARevocationEndsRoutesAndApprovals) {
  broker_.note_approved({"asked.test", 443});
  const uint64_t approved = ask("asked.test").route;
  const uint64_t listed = ask("keyed.test").route;
  const uint64_t kept = ask("plain.test").route;
  policy_.rules.erase(policy_.rules.begin());
  broker_.follow_narrowing();
  for (const uint64_t route : {approved, listed, uint64_t{99}})
    EXPECT_TRUE(has_text(error_of_connecting(route), "does not allow")) << route;
  EXPECT_FALSE(is_granted("asked.test") || is_granted("keyed.test"));
  EXPECT_EQ(ask("plain.test").route, kept);
}

}  // namespace
}  // namespace redoubt::supervisor
