#include "tools/selftest/weak_grants.h"

#include <gtest/gtest.h>

#include "policy/policy_file.h"
#include "support/error_text.h"

namespace redoubt::selftest {
namespace {

TEST(WeakGrants, EachIsNamedAndItsNarrowerFormIsNot) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"", ""},
      {"network.rule = { host = 'a.test' }", "upload"},
      {"network.rule = { host = 'a.test', methods = ['GET', 'HEAD'] }", ""},
      {"network.rule = { host = 'a.test', paths = '/v1/a' }", ""},
      {"network.rule = { host = 'a.test', max_upload = '1KiB' }", ""},
      {"network.rule = { host = 'a.test', action = 'ask' }", ""},
      {"network.rule.host = 'a.test'\nsecret = { env = 'K', hosts = 'a.test' }", ""},
      {"network.rule.host = 'a.test'\nsecret = { env = 'K', hosts = 'b.test' }", "upload"},
      {"network.rule = { host = 'a.test', inspect = false }", "tunnel"},
      {"network.rule = { host = '*.a.test', methods = 'GET' }", "wildcard"},
      {"network.rule = { host = '*.a.test', action = 'deny', irreversible = 'allow' }", ""},
      {"network.rule = { host = 'a.test', action = 'ask', irreversible = 'allow' }",
       "irreversible"},
      {"network.rule = { host = 'a.test', paths = '/a', provider_fetch = 'allow' }", "fetch"},
      {"network.rule = { host = 'a.test', paths = '/a', new_credentials = 'allow' }", "key-mint"},
      {"network.rule = { host = 'a.test', paths = '/a/**', refs = 'ma*' }", "push"},
      {"network.rule = { host = 'a.test', paths = '/a/**', refs = 'agent/*' }", ""},
      {"network.routes = { 'a.test:443' = 'b.test:443' }", ""},
      {"network.routes = { 'a.test:443' = 'b.test:443' }\n"
       "network.rule = { host = 'a.test', methods = 'GET' }",
       "route"},
      {"network.proxy_resolves = true", "proxy"},
      {"secret = { env = 'K', hosts = '*.a.test', allow_foreign = true }",
       "foreign-key wide-secret"},
      {"env = { pass = 'MY_TOKEN', plain = 'MY_TOKEN' }", "plain-env"},
      {"env.plain = 'MY_TOKEN'", ""},
      {"tool.name = '*'", "tools"},
      {"tool = [{ name = 'read_*' }, { name = '*', action = 'ask' }]", ""},
      {"network.unlisted = 'read'", "web"},
      {"network = { rule.host = '*', routes.'a.test:443' = '10.0.0.1:443' }", "any-host"},
      {"workspace.mode = 'live'", "live"},
      {"workspace.show = '.env'", "show"},
      {"filesystem.read = ['~/.ssh', '~/.config', '~/.aws/config', '/srv/.netrc']",
       "read read read read"},
      {"filesystem.read = ['~/.ssh/known_hosts', '~/.ssh/id_rsa.pub', '~/.sshd', '/srv']", ""}};
  for (const auto& [text, expected] : kCases) {
    const auto policy = policy::parse_policy(text, "test", {"/project", "/home/me"});
    ASSERT_EQ(error_text(policy), "") << text;
    Strings names;
    for (const Verdict& verdict : find_weak_grants(*policy, {"/home/me"})) {
      names.push_back(replace_all(std::string(verdict.check), "grant-", ""));
      EXPECT_FALSE(verdict.passed());
    }
    EXPECT_EQ(join(names, " "), expected) << text;
  }
}

}  // namespace
}  // namespace redoubt::selftest
