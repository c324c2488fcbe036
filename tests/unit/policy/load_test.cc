#include "policy/load.h"

#include <gtest/gtest.h>

#include "support/encodings.h"
#include "support/error_text.h"
#include "support/test_user.h"

namespace redoubt::policy {
namespace {

using enum Action;

// Begins a rule, to which a test adds keys.
std::string api_rule(std::string_view keys = "") {
  return concat("[[network.rule]]\nhost = \"api.test\"\n", keys, "\n");
}

TEST(PolicyFile, ABadOneNamesItsLineAndTheFix) {
  const struct {
    std::string text;
    int line;
    const char* words;
  } cases[] = {{"[network]\nrouts = {}", 2, "did you mean 'routes'?"},
               {api_rule("inspect = \"no\""), 3, "true or false"},
               {api_rule("methods = []"), 3, "empty list"},
               {api_rule("max_upload = \"lots\""), 3, "'lots'"},
               {"[[network.rule]]\nhost = \"*.github.io\"", 2, "public suffix"},
               {"[[network.rule]]\nhost = \"*.co.uk\"", 2, "public suffix"},
               {"[[network.rule]]\nhost = \"10.0.0.1\"", 2, "route"},
               {api_rule("inspect = false\n[[secret]]\nenv = \"KEY\"\nhosts = \"api.test\""), 1,
                "would bypass"},
               {"[[secret]]\nenv = \"KEY\"\nhosts = \"api.test\"\nheader = \"User-Agent\"", 4,
                "can carry a key"},
               {"profiles = [\"cluade\"]", 1, "did you mean 'claude'?"},
               {"[limits]\nmemory = \u043c\u043d\u043e\u0433\u043e", 2, "text in quotes"},
               {"\nversion = 2", 2, "newer redoubt"},
               {"[network]\nunlisted = \u201cdeny\u201d", 2, "curly quotes"}};
  const TestUser user;
  for (const auto& [text, line, words] : cases) {
    const PolicyFlags flags = user.policy_file(text);
    const std::string said = error_text(user.load_policy(flags));
    EXPECT_PRED2(has_text, said, concat(flags.files[0], ":", line, ": ")) << text;
    EXPECT_PRED2(has_text, said, words);
  }
}

TEST(PolicyFile, ReadsTheSameHoweverItWasSavedAndTyped) {
  const std::string text = concat(
      kByteOrderMark, "[[network.rule]]\r\nhost = \"HTTPS://API.Test./\"\r\nmethods = \"get\"\r\n");
  const TestUser user;
  for (const std::string& saved : {text, little_endian(text, 2)}) {
    EXPECT_EQ(user.verdict("GET https://api.test/", user.policy_file(saved)), kAllow);
    EXPECT_EQ(user.verdict("POST https://api.test/", user.policy_file(saved)), kDeny);
  }
}

TEST(PolicyFile, InAnUnmarkedEncodingIsRefusedWithACommandThatConvertsIt) {
  const std::pair<std::string, const char*> cases[] = {
      {little_endian(api_rule("# caf\u00e9"), 2), ":1: there is a NUL byte"},
      {"[[network.rule]]\nhost = \"api.test\"  # caf\xe9\n", ":2: this is not UTF-8"}};
  const TestUser user;
  for (const auto& [bytes, cause] : cases) {
    const std::string path = user.write("~/my policy.toml", bytes);
    const std::string said = error_text(user.load_policy({.files = {path}}));
    EXPECT_PRED2(has_text, said, path + cause);
    ASSERT_PRED2(has_text, said, "iconv ");
    const Program convert{.path = "/bin/sh",
                          .arguments = {"sh", "-c", said.substr(said.find("iconv "))},
                          .environment = {{"PATH", "/usr/bin:/bin"}}};
    const ProgramOutput converted = run_for_output(convert, kMiB).value();
    EXPECT_EQ(converted.status, 0);
    EXPECT_EQ(user.verdict("GET api.test", user.policy_file(converted.text)), kAllow);
  }
}

TEST(PolicyFile, ARuleThatIsNotExclusiveLeavesTheRestOfItsHostUnlisted) {
  const TestUser user;
  const auto verdict_under = [&](const std::string& text) {
    return user.verdict("GET api.test/other", user.policy_file(text));
  };
  const std::string shared = api_rule("paths = '/open'\nexclusive = false");
  EXPECT_EQ(verdict_under(api_rule("paths = '/open'")), kDeny);
  EXPECT_EQ(verdict_under(shared), kAsk);
  EXPECT_EQ(verdict_under("network.unlisted = 'deny'\n" + shared), kDeny);
}

TEST(Profiles, EachAllowsWhatItsToolsFetchAlone) {
  constexpr struct {
    const char* profile;
    const char* allowed;
    const char* other;
    Action otherwise;
  } kCases[] = {
      {"npm", "POST registry.yarnpkg.com/-/npm/v1/security/audits",
       "PUT registry.yarnpkg.com/left-pad", kDeny},
      {"npm", "GET repo.yarnpkg.com/4.5.0/packages/yarnpkg-cli/bin/yarn.js",
       "GET repo.yarnpkg.com/other", kAsk},
      {"npm", "GET nodejs.org/download/release/v22.1.0/node-v22.1.0-headers.tar.gz",
       "GET nodejs.org/api/fs.html", kAsk},
      {"maven", "GET services.gradle.org/distributions/gradle-8.9-bin.zip",
       "POST services.gradle.org/distributions/a", kAsk},
      {"maven", "GET github.com/gradle/gradle-distributions/releases/download/v8.9.0/a.zip",
       "GET github.com/acme/site.git/info/refs", kAsk},
      {"github", "GET github-cloud.githubusercontent.com/alambic/media/1",
       "PUT github-cloud.githubusercontent.com/alambic/media/1", kDeny}};
  const TestUser user;
  for (const auto& [profile, allowed, other, otherwise] : kCases) {
    EXPECT_EQ(user.verdict(allowed), kAsk) << allowed;
    EXPECT_EQ(user.verdict(allowed, {.profiles = {profile}}), kAllow) << allowed;
    EXPECT_EQ(user.verdict(other, {.profiles = {profile}}), otherwise) << other;
  }
}

TEST(Ceiling, CanBeAListOfWhatIsForbidden) {
  const TestUser user;
  user.set_ceiling("[network]\nunlisted = 'allow'\n" + api_rule("action = 'deny'"));
  EXPECT_EQ(user.verdict("GET api.test", {.allow = {"api.test"}}), kDeny);
  EXPECT_EQ(user.verdict("GET other.test", {.allow = {"other.test"}}), kAllow);
  EXPECT_EQ(user.verdict("GET other.test"), kAsk);
}

TEST(Ceiling, AskingAboutOnePathDoesNotForbidTheOthers) {
  const TestUser user;
  user.set_ceiling("[network]\nunlisted = 'allow'\n" +
                   api_rule("paths = '/admin/**'\naction = 'ask'"));
  EXPECT_EQ(user.verdict("GET api.test/admin/users", {.allow = {"api.test"}}), kAsk);
  EXPECT_EQ(user.verdict("GET api.test/notes", {.allow = {"api.test"}}), kAllow);
}

TEST(Ceiling, NobodyCanApproveAPushOutsideItsRefs) {
  const TestUser user;
  user.set_ceiling(api_rule("refs = 'refs/heads/agent/*'") + api_rule("refs = 'refs/tags/*'"));
  const auto push_to = [&](const char* ref) {
    return user.verdict("POST api.test/a.git/git-receive-pack",
                        {.allow_irreversible = {"api.test"}}, {ref});
  };
  EXPECT_EQ(push_to("refs/heads/agent/a"), kAllow);
  EXPECT_EQ(push_to("refs/tags/v1"), kAllow);
  EXPECT_EQ(push_to("refs/heads/main"), kDeny);
}

TEST(Ceiling, ATunnelIsNoWayAroundItsToolRules) {
  const TestUser user;
  const PolicyFlags tunnel = user.policy_file(api_rule("inspect = false"));
  const std::string denial = "network.unlisted = 'allow'\n[[tool]]\nname = '*'\naction = 'deny'\n";
  user.set_ceiling(denial + "server = 'api.test'");
  EXPECT_EQ(user.verdict("POST api.test/mcp", tunnel), kDeny);
  user.set_ceiling(denial + "server = 'other.test'");
  EXPECT_EQ(user.verdict("POST api.test/mcp", tunnel), kAllow);
}

TEST(Ceiling, ItsGithubProfileLetsNoPushThrough) {
  const TestUser user;
  const auto push_with = [&](const Strings& grants) {
    return user.verdict("POST github.com/acme/site.git/git-receive-pack",
                        {.profiles = {"github"}, .allow_push = grants}, {"a"});
  };
  EXPECT_EQ(push_with({}), kAsk);
  EXPECT_EQ(push_with({"github.com/acme/site.git a"}), kAllow);
  user.set_ceiling("profiles = ['github']");
  EXPECT_EQ(push_with({}), kDeny);
  EXPECT_EQ(push_with({"github.com/acme/site.git a"}), kDeny);
}

}  // namespace
}  // namespace redoubt::policy
