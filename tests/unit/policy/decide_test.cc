#include "policy/decide.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "policy/explain.h"
#include "policy/policy_file.h"
#include "policy/profiles.h"
#include "policy/proxy.h"

namespace redoubt::policy {
namespace {

using enum Action;

Policy policy_of(std::string_view text) {
  const Result<Policy> policy = parse_policy(text, "test", {"/project", "/home/me"});
  EXPECT_TRUE(policy) << policy.error().message;
  return policy.value_or(Policy());
}

// `request` is "METHOD URL".
Action verdict_on(const Policy& policy, std::string_view request, const Strings& addresses = {}) {
  const Halves words = cut(request, ' ');
  const std::array own = {net::IpAddress::parse("8.8.4.4").value()};
  return explain(policy, {std::string(words.before), std::string(words.after), addresses}, own)
      .value()
      .action;
}

TEST(Decide, DenyBeatsAskAndAskBeatsAllowInAnyOrder) {
  Policy policy = policy_of(R"(network.rule = [
    { host = "*.api.test" },
    { host = "a.api.test", paths = "/ask/**", action = "ask" },
    { host = "*.api.test", methods = "PUT", action = "deny" },
    { host = "a.api.test", methods = "DELETE", paths = "/old/*", irreversible = "allow" }])");
  std::mt19937 random(2);
  for (int round = 0; round < 30; ++round) {
    std::ranges::shuffle(policy.rules, random);
    EXPECT_EQ(verdict_on(policy, "GET a.api.test/"), kAllow);
    EXPECT_EQ(verdict_on(policy, "GET a.api.test/ask/x"), kAsk);
    EXPECT_EQ(verdict_on(policy, "PUT a.api.test/ask/x"), kDeny);
    EXPECT_EQ(verdict_on(policy, "DELETE a.api.test/old/x"), kAllow);
    EXPECT_EQ(verdict_on(policy, "DELETE a.api.test/old/..%2Fnew"), kAsk);
  }
}

TEST(Decide, AWildcardMatchesOnlyNamesBeneathItsOwn) {
  const Policy policy =
      policy_of("network = { unlisted = 'deny', rule = { host = '*.api.test' } }");
  EXPECT_EQ(verdict_on(policy, "GET a.b.api.test"), kAllow);
  for (const char* request :
       {"GET api.test", "GET myapi.test", "GET a.api.test.other.test", "GET a.api.test:8443"})
    EXPECT_EQ(verdict_on(policy, request), kDeny) << request;
}

TEST(Decide, OneAddressThatIsNotPublicRefusesANameUnlessItIsRouted) {
  const Policy policy = policy_of(
      "network.rule.host = '*.api.test'\nnetwork.routes.'routed.api.test:443' = '10.0.0.1:443'");
  EXPECT_EQ(verdict_on(policy, "GET a.api.test", {"8.8.8.8"}), kAllow);
  for (const char* address :
       {"169.254.169.254", "10.0.0.1", "::ffff:127.0.0.1", "8.8.4.4", "64:ff9b::808:404"}) {
    EXPECT_EQ(verdict_on(policy, "GET a.api.test", {"8.8.8.8", address}), kDeny) << address;
  }
  EXPECT_EQ(verdict_on(policy, "GET routed.api.test", {"10.0.0.1"}), kAllow);
}

TEST(Decide, AWriteWithASecretNeedsARuleThatNamesItsMethod) {
  const std::string secret = "secret = { env = 'KEY', hosts = 'api.test' }\n";
  EXPECT_EQ(verdict_on(policy_of("network.rule.host = 'api.test'"), "POST api.test"), kAllow);
  EXPECT_EQ(verdict_on(policy_of(secret + "network.rule.host = 'api.test'"), "POST api.test"),
            kAsk);
  EXPECT_EQ(verdict_on(policy_of(secret + "network.rule = { host = 'api.test', methods = 'POST' }"),
                       "POST api.test"),
            kAllow);
}

TEST(Decide, KnownEndpointsMintNothingWithASecret) {
  for (const std::string url :
       {"api.github.com/app/installations/1/access_tokens", "api.github.com/user/keys",
        "gitlab.com/api/v4/projects/a%2Fb/deploy_tokens.json",
        "api.openai.com/v1/realtime/client_secrets",
        "api.anthropic.com/api/oauth/claude_cli/create_api_key", "oauth2.googleapis.com/token",
        "registry.npmjs.org/-/npm/v1/tokens"}) {
    const std::string host(cut(url, '/').before);
    const Policy policy =
        policy_of(concat("secret = { env = 'KEY', hosts = '", host,
                         "' }\nnetwork.rule = { host = '", host, "', methods = 'POST' }"));
    EXPECT_EQ(verdict_on(policy, "POST " + url), kDeny) << url;
    EXPECT_NE(verdict_on(policy, concat("POST ", host, "/other")), kDeny) << url;
  }
}

struct ProfileCase {
  const char* name;
  Strings allowed;
  Strings refused;
};

TEST(Profiles, EachAllowsItsOwnWorkAndNoMore) {
  const ProfileCase cases[] = {
      {"anthropic",
       {"POST api.anthropic.com/v1/messages"},
       {"POST api.anthropic.com/v1/files", "POST http://api.anthropic.com/v1/messages"}},
      {"cargo",
       {"GET index.crates.io/se/rd/serde", "GET static.crates.io/crates/serde/1.0.0/download"},
       {"PUT crates.io/api/v1/crates/new"}},
      {"claude",
       {"POST api.anthropic.com/v1/messages?beta=true"},
       {"POST api.anthropic.com/v1/oauth/token", "POST platform.claude.com/v1/oauth/token",
        "POST api.anthropic.com/v1/files"}},
      {"codex",
       {"POST api.openai.com/v1/responses", "POST chatgpt.com/backend-api/codex/responses"},
       {"POST api.openai.com/v1/files", "POST auth.openai.com/oauth/token",
        "GET chatgpt.com/backend-api/conversations", "POST chatgpt.com/backend-api/wham/tasks"}},
      {"copilot",
       {"POST api.individual.githubcopilot.com/chat/completions",
        "GET api.github.com/copilot_internal/user"},
       {"GET api.github.com/repos/a/b/contents/c", "GET api.github.com/copilot_internal/v2/token",
        "POST api.github.com/gists", "POST api.githubcopilot.com/mcp",
        "POST api.githubcopilot.com/agents/sessions"}},
      {"gemini",
       {"POST generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent?alt=sse"},
       {"POST generativelanguage.googleapis.com/upload/v1beta/files"}},
      {"github",
       {"POST github.com/a/b.git/git-upload-pack", "GET api.github.com/repos/a/b"},
       {"POST github.com/a/b.git/git-receive-pack", "POST api.github.com/gists"}},
      {"go",
       {"GET proxy.golang.org/github.com/!a/b/@v/list",
        "GET sum.golang.org/lookup/a.test/b@v1.0.0"},
       {"PUT storage.googleapis.com/proxy-golang-org-prod/a",
        "GET storage.googleapis.com/other/a"}},
      {"maven",
       {"GET repo.maven.apache.org/maven2/a/b/1/b-1.jar"},
       {"PUT repo1.maven.org/maven2/a/b/1/b-1.jar"}},
      {"npm", {"GET registry.npmjs.org/@a%2fb"}, {"PUT registry.npmjs.org/@a%2fb"}},
      {"ollama",
       {"POST localhost:11434/api/chat", "POST localhost:11434/v1/messages"},
       {"POST localhost:11434/api/pull", "POST localhost:11434/api/push",
        "DELETE localhost:11434/api/delete"}},
      {"openai", {"POST api.openai.com/v1/chat/completions"}, {"POST api.openai.com/v1/batches"}},
      {"opencode",
       {"POST api.anthropic.com/v1/messages", "POST api.openai.com/v1/responses"},
       {"POST api.anthropic.com/v1/files", "POST api.openai.com/v1/files"}},
      {"pypi",
       {"GET pypi.org/simple/a/", "GET files.pythonhosted.org/packages/a/b.whl"},
       {"POST upload.pypi.org/legacy/", "POST pypi.org/pypi"}},
      {"web", {"GET docs.test/a?b"}, {"POST docs.test/a", "GET docs.test:8080/"}},
  };
  EXPECT_EQ(std::size(cases), built_in_profiles().size());
  for (const ProfileCase& profile : cases) {
    const Policy policy = policy_of(find_profile(profile.name).value().text);
    for (const std::string& request : profile.allowed)
      EXPECT_EQ(verdict_on(policy, request), kAllow) << request;
    for (const std::string& request : profile.refused)
      EXPECT_NE(verdict_on(policy, request), kAllow) << request;
  }
}

TEST(ProxyChoice, FollowsTheHostsVariablesAndTheirExceptions) {
  const Environment host = {{"HTTPS_PROXY", "http://me:a%40b@secure.test:3128/"},
                            {"http_proxy", "plain.test"},
                            {"NO_PROXY", "10.0.0.0/8, .Corp.test,*.lab.test,one.test:8443"}};
  const auto proxy_for = [&](const char* name, uint16_t port, const Policy& policy = {}) {
    const auto proxy = ProxyChoice(policy, host).proxy_for({name, port}).value();
    return proxy ? concat(proxy->login, "@", proxy->endpoint.str()) : "direct";
  };
  for (const char* name : {"api.test", "notcorp.test", "one.test"})
    EXPECT_EQ(proxy_for(name, 443), "me:a@b@secure.test:3128");
  for (const char* name : {"corp.test", "a.corp.test", "a.lab.test", "one.test"})
    EXPECT_EQ(proxy_for(name, 8443), "direct");
  EXPECT_EQ(proxy_for("api.test", 80), "@plain.test:80");
  EXPECT_EQ(proxy_for("api.test", 80, policy_of("network.upstream_proxy = 'own.test:1'")),
            "@own.test:1");
}

}  // namespace
}  // namespace redoubt::policy
