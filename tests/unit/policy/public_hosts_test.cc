#include "policy/public_hosts.h"

#include <gtest/gtest.h>

#include "policy/describe.h"
#include "policy/explain.h"
#include "policy/narrowing.h"
#include "policy/rule_edits.h"
#include "support/test_user.h"

namespace redoubt::policy {
namespace {

constexpr std::string_view kNamedPlaces = R"(
  secret = [{ env = "KEY", hosts = ["api.test", "unruled.test"] }]
  [network]
  routes."inner.test:443" = "10.0.0.1:443"
  rule = [{ host = "api.test", methods = "POST", paths = "/v1" },
          { host = "listed.test", paths = "/open/**" },
          { host = "partly.test", paths = "/open/**", exclusive = false },
          { host = "denied.test", action = "deny" },
          { host = "asked.test", action = "ask" }])";

class PublicHosts : public testing::Test {
 protected:
  Result<Policy> load(PolicyFlags flags, std::string_view text = kNamedPlaces) const {
    flags.files = user_.policy_file(text).files;
    return user_.load_policy(flags);
  }
  static std::string error_of(const Result<Policy>& policy) {
    return policy ? "" : policy.error().message;
  }
  // "read", or the action's name.
  static std::string_view verdict(const Policy& policy, std::string_view request,
                                  const Strings& addresses = {}) {
    const Halves words = cut(request, ' ');
    const Decision decision =
        explain(policy, {std::string(words.before), std::string(words.after), addresses}, {})
            .value();
    return decision.is_read ? "read" : action_name(decision.action);
  }
  static HttpRequest get(std::string_view host, net::Readable readable = net::Readable::kYes) {
    return {.method = "GET",
            .host = net::HostName::parse(host).value(),
            .port = 443,
            .target = net::RequestTarget::parse("/").value(),
            .facts = {.readable = readable}};
  }

  TestUser user_;
  const PolicyFlags web_{.profiles = {"web"}};
  const PolicyFlags any_{.allow = {"*"}};
};

TEST_F(PublicHosts, OnlyAPlainGetOrHeadOfAnUnlistedPublicHostIsRead) {
  const Policy policy = load(web_).value();
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"GET https://docs.test/a?b", "read"},  {"HEAD http://docs.test/", "read"},
      {"GET https://partly.test/x", "read"},  {"GET https://partly.test/open/x", "allow"},
      {"POST https://docs.test/", "ask"},     {"OPTIONS https://docs.test/", "ask"},
      {"GET https://docs.test:8443/", "ask"}, {"GET https://docs.test:80/", "ask"},
      {"GET http://docs.test:443/", "ask"},   {"GET https://listed.test/x", "deny"},
      {"GET https://denied.test/", "deny"},   {"GET https://asked.test/", "ask"},
      {"GET https://inner.test/", "ask"},     {"GET http://localhost/", "ask"},
      {"GET https://unruled.test/", "ask"},   {"GET http://unruled.test/", "ask"},
      {"GET https://93.184.215.14/", "deny"}};
  for (const auto& [request, expected] : cases)
    EXPECT_EQ(verdict(policy, request), expected) << request;
  EXPECT_EQ(verdict(policy, "GET docs.test", {"8.8.8.8"}), "read");
  EXPECT_EQ(verdict(policy, "GET docs.test", {"8.8.8.8", "169.254.169.254"}), "deny");
  EXPECT_EQ(verdict(load({}).value(), "GET docs.test"), "ask");

  HttpRequest disguised = get("docs.test");
  disguised.facts.method_overrides = {"PUT"};
  EXPECT_EQ(decide(policy, disguised).action, Action::kAsk);
  HttpRequest socket = get("docs.test");
  socket.facts.is_websocket = true;
  EXPECT_EQ(decide(policy, socket).action, Action::kAsk);
  // Only a charge makes the supervisor look the name up.
  EXPECT_FALSE(may_connect(policy, socket.host, 443));
}

TEST_F(PublicHosts, AProfileLeavesTheOtherPagesOfItsHostsReadableUnlessTheyAreAModels) {
  const Policy policy = load({.profiles = {"web", "pypi", "anthropic"}}).value();
  EXPECT_EQ(verdict(policy, "GET pypi.org/simple/a/"), "allow");
  EXPECT_EQ(verdict(policy, "GET pypi.org/project/a/"), "read");
  EXPECT_EQ(verdict(policy, "POST pypi.org/project/a/"), "deny");
  EXPECT_FALSE(may_offer_links(policy, get("pypi.org").host));
  EXPECT_EQ(decide(policy, get("api.anthropic.com")).action, Action::kDeny);
  EXPECT_EQ(verdict(load({.profiles = {"pypi"}}).value(), "GET pypi.org/project/a/"), "deny");
}

TEST_F(PublicHosts, ASpentBudgetAsksAndSaysWhy) {
  const Policy policy = load(web_, "network.read_budget = '1KiB'").value();
  const Decision decision = decide(policy, get("docs.test", net::Readable::kOverBudget));
  EXPECT_EQ(decision.action, Action::kAsk);
  EXPECT_FALSE(decision.is_read);
  EXPECT_TRUE(decision.approval_reasons.at(0).reason.starts_with("the read budget of 1 KiB"));
}

TEST_F(PublicHosts, LinksDoNotCountFromAHostThatTheSandboxCanTalkTo) {
  const Policy policy = load(web_).value();
  EXPECT_TRUE(may_offer_links(policy, get("docs.test").host));
  for (const char* host : {"partly.test", "asked.test", "unruled.test", "api.openai.com"})
    EXPECT_FALSE(may_offer_links(policy, get(host).host)) << host;
}

TEST_F(PublicHosts, DenyBeatsReadAndReadBeatsAsk) {
  EXPECT_EQ(verdict(load(web_, "network.unlisted = 'deny'").value(), "GET docs.test"), "deny");
  EXPECT_EQ(verdict(load(web_, "network.unlisted = 'ask'").value(), "GET docs.test"), "read");
  const Policy written = load({}, "network.unlisted = ' Read'").value();
  EXPECT_EQ(verdict(written, "GET docs.test"), "read");
  EXPECT_TRUE(has_text(policy_json(written), R"("unlisted":"read","read_budget":8192)"));
  EXPECT_TRUE(contains(describe_grants(written), "read any public site, and leak up to 8 KiB"));
  EXPECT_EQ(load({}, "network.unlisted = 'raed'").error().fix, "did you mean 'read'?");
  EXPECT_TRUE(has_text(error_of(load({}, "network.read_budget = '1GiB'")), "largest"));
  EXPECT_EQ(read_budget_of(load(web_, "network.read_budget = 0").value()), 0U);
  user_.write("redoubt.toml", "network = { unlisted = 'read', rule.host = '*' }");
  EXPECT_EQ(verdict(load({}, "").value(), "GET docs.test"), "ask") << "it is not trusted";
}

TEST_F(PublicHosts, AnyHostIsNeverAPrivateOneAndNeverGetsASecret) {
  const Policy policy = load(any_).value();
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"POST https://docs.test/", "allow"},  {"GET https://listed.test/x", "allow"},
      {"DELETE https://docs.test/", "ask"},  {"GET https://docs.test:8443/", "ask"},
      {"GET https://denied.test/", "deny"},  {"GET https://inner.test/", "ask"},
      {"GET http://localhost/", "ask"},      {"GET https://unruled.test/", "ask"},
      {"POST https://api.test/v1", "allow"}, {"GET https://api.test/admin", "deny"}};
  for (const auto& [request, expected] : cases)
    EXPECT_EQ(verdict(policy, request), expected) << request;
  EXPECT_EQ(verdict(policy, "GET docs.test", {"10.0.0.1"}), "deny");
  EXPECT_EQ(decide(policy, get("api.test")).action, Action::kAllow) << "without its secret";
  EXPECT_TRUE(may_connect(policy, get("docs.test").host, 443));
  for (const char* host : {"inner.test", "unruled.test"})
    EXPECT_FALSE(may_connect(policy, get(host).host, 443)) << host;

  const Policy reads = load({.allow = {"GET *"}}).value();
  EXPECT_EQ(verdict(reads, "GET docs.test"), "allow");
  EXPECT_EQ(verdict(reads, "POST docs.test"), "ask");
  EXPECT_TRUE(load({.allow = {"GET *"}}, "network.rule = { host = 'a.test', inspect = false }"));
}

TEST_F(PublicHosts, AnyHostTakesNoTunnelSecretOrLiftedGuard) {
  for (const PolicyFlags& flags :
       {PolicyFlags{.allow_irreversible = {"*"}}, PolicyFlags{.allow_push = {"*/a.git main"}},
        PolicyFlags{.secrets = {"OTHER=*"}}, PolicyFlags{.allow = {"*.com"}},
        PolicyFlags{.allow = {"**"}}})
    EXPECT_FALSE(load(flags));
  EXPECT_TRUE(
      has_text(error_of(load({}, "network.rule = { host = '*', inspect = false }")), "tunnel"));
}

TEST_F(PublicHosts, ACeilingThatDoesNotMentionThemForbidsThem) {
  for (const char* text : {"", "network.unlisted = 'allow'", "network.unlisted = 'ask'"}) {
    user_.set_ceiling(text);
    EXPECT_TRUE(has_text(error_of(load(web_)), "does not allow reading unlisted hosts")) << text;
    EXPECT_TRUE(has_text(error_of(load(any_)), "does not allow a rule for any host")) << text;
    EXPECT_FALSE(check_takes_effect(load({}).value(), {RuleEdit::Kind::kAllow, "*"}));
  }
  EXPECT_FALSE(load({}, "network.proxy_resolves_unlisted = true"));
  user_.set_ceiling("network = { allow_any_host = true, rule = { host = '*', methods = 'GET' } }");
  EXPECT_EQ(verdict(load(any_).value(), "GET docs.test"), "allow");
  EXPECT_EQ(verdict(load(any_).value(), "POST docs.test"), "deny");
}

TEST_F(PublicHosts, ACeilingAllowsReadingUpToItsOwnBudget) {
  for (const char* text : {"network.unlisted = 'read'", "profiles = ['web']"}) {
    user_.set_ceiling(text);
    const Policy policy = load(web_, "network.read_budget = '1MiB'").value();
    EXPECT_EQ(read_budget_of(policy), 8 * kKiB);
    EXPECT_EQ(verdict(policy, "GET docs.test"), "read");
    EXPECT_EQ(verdict(policy, "POST docs.test"), "deny");
    EXPECT_EQ(verdict(load({.allow = {"docs.test"}}).value(), "GET docs.test"), "deny");
    EXPECT_EQ(verdict(load({.profiles = {"web"}, .allow = {"docs.test"}}).value(), "GET docs.test"),
              "read");
  }
  user_.set_ceiling(
      "network = { unlisted = 'ask', read_budget = 100, rule = { host = 'x.test', action = 'deny' "
      "} }");
  const Policy policy = load(web_).value();
  EXPECT_EQ(read_budget_of(policy), 100U);
  EXPECT_EQ(verdict(policy, "GET docs.test"), "read");
  EXPECT_EQ(verdict(policy, "POST docs.test"), "ask");
  EXPECT_EQ(verdict(policy, "GET x.test"), "deny");
}

TEST_F(PublicHosts, AClientOfTheApiKeepsThemOnlyByName) {
  const auto narrowed = [&](PolicyFlags flags, Strings allow, Strings profiles) {
    flags.narrowing = {true, std::move(allow), std::move(profiles)};
    return load(flags).value();
  };
  EXPECT_EQ(verdict(narrowed(web_, {}, {}), "GET docs.test"), "deny");
  EXPECT_EQ(verdict(narrowed(web_, {}, {"web"}), "GET docs.test"), "read");
  EXPECT_EQ(verdict(narrowed(web_, {"*"}, {}), "GET docs.test"), "read");
  EXPECT_EQ(verdict(narrowed(any_, {"docs.test"}, {}), "GET other.test"), "deny");
  EXPECT_EQ(unreachable_in_narrowing(narrowed(web_, {"GET docs.test"}, {"web"})), "");
  EXPECT_EQ(unreachable_in_narrowing(narrowed({}, {}, {"web"})), "profile web");
}

TEST_F(PublicHosts, RevokingAnyHostLeavesTheNamedOnesAndRevokingAHostStopsItsReading) {
  Policy policy = load(any_).value();
  ASSERT_TRUE(apply_edits(policy, {{RuleEdit::Kind::kRevoke, "*"}}));
  EXPECT_EQ(verdict(policy, "GET docs.test"), "ask");
  EXPECT_EQ(verdict(policy, "POST api.test/v1"), "allow");

  policy = load(web_).value();
  ASSERT_TRUE(apply_edits(policy, {{RuleEdit::Kind::kRevoke, "docs.test"}}));
  EXPECT_EQ(verdict(policy, "GET docs.test"), "deny");
  EXPECT_EQ(verdict(policy, "GET other.test"), "read");
}

}  // namespace
}  // namespace redoubt::policy
