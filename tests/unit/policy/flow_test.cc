#include "policy/flow.h"

#include <random>
#include <set>

#include <gtest/gtest.h>

#include "policy/packed_policy.h"
#include "policy/policy_file.h"

namespace redoubt::policy {
namespace {

// Policies and flows from a few words, so that they often meet.
class RandomTraffic {
 public:
  Policy policy() {
    Policy made = one_layer();
    if (random_() % 2 == 0) {
      Policy ceiling = one_layer();
      ceiling.ceiling_file = "ceiling";
      if (random_() % 2 == 0) ceiling.unlisted = Action::kAllow;
      made.ceiling = std::make_shared<const Policy>(ceiling);
    }
    if (random_() % 4 == 0) made.narrowed_to = std::make_shared<const Policy>(one_layer());
    return made;
  }

  Flow flow(const Policy& policy) {
    const gateway_protocol::FlowDescription description{
        .host = pick({"a.api.test", "b.api.test", "other.test"}),
        .port = static_cast<uint16_t>(random_() % 4 == 0 ? 8443 : 443),
        .over_tls = true,
        .method = pick({"", "GET", "POST", "DELETE"}),
        .target = pick({"/", "/a/b", "/a/..%2Fb", "/r.git/git-receive-pack"}),
        .secrets = random_() % 2 == 0 ? Strings{"KEY"} : Strings(),
        .facts = {.foreign_credential = pick({"", "", "a header"}),
                  .tool_calls = std::vector<net::ToolCall>(random_() % 2, {.name = "erase"})}};
    return Flow::from(description, policy, 1).value();
  }

 private:
  std::string pick(const Strings& choices) { return choices[random_() % choices.size()]; }

  Policy one_layer() {
    std::string text = pick({"", "network.unlisted = 'deny'\n", "approvals.max_scope = 'none'\n",
                             "network.routes = { 'a.api.test:443' = '127.0.0.1:1' }\n"});
    text += pick({"", "[[secret]]\nenv = 'KEY'\nhosts = ['a.api.test']\n",
                  "[[tool]]\nname = 'erase'\naction = 'deny'\n"});
    for (uint64_t rules = 1 + (random_() % 3); rules > 0; --rules) {
      text += concat("[[network.rule]]\nhost = '", pick({"a.api.test", "*.api.test"}), "'\n",
                     pick({"", "", "", "ports = [8443]\n"}),
                     pick({"", "", "action = 'ask'\n", "action = 'deny'\n", "methods = ['GET']\n",
                           "paths = ['/a/**']\naction = 'deny'\n", "inspect = false\n",
                           "irreversible = 'allow'\n", "max_upload = '1KiB'\n"}));
    }
    const Result<Policy> parsed = parse_policy(text, "test", {"/project", "/home/me"});
    EXPECT_TRUE(parsed) << text;
    return parsed.value_or(Policy());
  }

  std::mt19937 random_{14};
};

TEST(PackedPolicy, GivesTheSameVerdictsAsItsOriginal) {
  RandomTraffic traffic;
  std::set<Action> seen;
  for (int round = 0; round < 300; ++round) {
    const Policy policy = traffic.policy();
    const Policy copy = unpack_network_policy(pack_network_policy(policy)).value();
    for (int one = 0; one < 10; ++one) {
      const Flow flow = traffic.flow(policy);
      const Decision wanted = decide(policy, flow);
      const Decision got = decide(copy, flow);
      ASSERT_EQ(std::tie(got.action, got.reason, got.remedy, got.approval_reasons),
                std::tie(wanted.action, wanted.reason, wanted.remedy, wanted.approval_reasons));
      ASSERT_EQ(got.caps.size(), wanted.caps.size());
      seen.insert(got.action);
    }
  }
  EXPECT_EQ(seen.size(), 3);
}

TEST(PackedPolicy, HasNoSecretsSourceAndIsRefusedInPart) {
  const Policy policy =
      parse_policy("[[secret]]\nenv = 'KEY'\nfrom = { file = '/canary' }\nhosts = ['api.test']",
                   "test", {"/project", "/home/me"})
          .value();
  const std::string bytes = pack_network_policy(policy);
  EXPECT_TRUE(has_text(bytes, "api.test"));
  EXPECT_FALSE(has_text(bytes, "canary"));
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(unpack_network_policy(bytes.substr(0, size))) << size;
}

TEST(MayConnect, HoldsForAllThatIsAllowedAndForNoUnlistedHost) {
  RandomTraffic traffic;
  int allowed = 0;
  for (int round = 0; round < 300; ++round) {
    const Policy policy = traffic.policy();
    EXPECT_FALSE(may_connect(policy, net::HostName::parse("other.test").value(), 443));
    for (int one = 0; one < 10; ++one) {
      const Flow flow = traffic.flow(policy);
      if (decide(policy, flow).action != Action::kAllow) continue;
      ++allowed;
      ASSERT_TRUE(may_connect(policy, flow.host, flow.port));
    }
  }
  EXPECT_GT(allowed, 50);
}

}  // namespace
}  // namespace redoubt::policy
