#include "secrets/vault.h"

#include <gtest/gtest.h>

#include "secrets/plain_variables.h"
#include "support/encodings.h"
#include "support/error_text.h"
#include "support/test_user.h"

namespace redoubt::secrets {
namespace {

constexpr const char* kKey = "made-up-key-5e2c9a7b1d4f";
constexpr int64_t kSecondNs = 1'000'000'000;

std::string with_key(const char* text) {
  return replace_all(text, "VALUE", kKey);
}

class VaultTest : public testing::Test {
 protected:
  VaultTest() { user_.host.environment["PATH"] = "/usr/bin:/bin"; }

  Result<Vault> open_policy(const std::string& text) const {
    const policy::Policy policy = TRY(user_.load_policy(user_.policy_file(text)));
    return Vault::open(policy.secrets, user_.host.environment, user_.host.directory);
  }
  // With the one secret KEY. `source` is what its table `from` has.
  Result<Vault> open(const std::string& source, const char* variable = "KEY") const {
    return open_policy(concat("network.rule.host = 'api.test'\n[[secret]]\nenv = '", variable,
                              "'\nhosts = 'api.test'\nfrom = { ", source, " }"));
  }
  static void renew(Vault& vault) {
    const policy::SecretSource source = vault.secrets().at(0).grant.source;
    vault.renew(source, vault.reader().read(source, SourceReader::When::kDuringRun));
  }

  TestUser user_;
};

TEST_F(VaultTest, AKeyComesFromAFileOrOneFieldOfIt) {
  const std::pair<std::string, const char*> cases[] = {
      {with_key("VALUE\n"), ""},
      {little_endian(with_key("\ufeffVALUE\r\n\r\n"), 2), ""},
      {with_key(R"({"hosts": {"api.test": {"token": "VALUE"}}})"), "hosts.api.test.token"},
      {with_key("# KEY=old-value\r\nOTHER=1\r\nexport KEY = \"VALUE\" # ours\r\n"), "KEY"},
      {with_key("[work]\nkey = other-value\n[home]\nkey = VALUE\n"), "home.key"}};
  for (const auto& [content, field] : cases) {
    user_.write("~/keys", content);
    const Result<Vault> vault = open(concat("file = '~/keys', field = '", field, "'"));
    ASSERT_EQ(error_text(vault), "");
    EXPECT_EQ(vault->secrets().at(0).values, Strings{kKey}) << content;
  }
}

TEST_F(VaultTest, ASourceWithoutAUsableKeyIsAnErrorThatDoesNotQuoteIt) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"env = 'ABSENT'", "$ABSENT is missing"},
      {"file = '~/absent'", "absent is missing"},
      {"file = '~/keys', field = 'absent'", "(absent) is missing"},
      {R"(command = ["echo", "note\n{}"], field = 'key')", "not valid JSON"},
      {"file = '~/keys'", "several lines"},
      {"command = ['false']", "exited with status 1"},
      {"command = ['absent-program']", "not on PATH"},
      {"file = '~/keys', field = 'key', expires = 'then'", "has expired"},
      {"file = '~/keys', field = 'key', expires = 'key'", "is not a time"},
      {"command = ['echo', 'abc']", "must be from 4 to"}};
  user_.write("~/keys",
              with_key("{\n \"key\": \"VALUE\",\n \"then\": \"2020-01-01T00:00:00Z\"\n}"));
  EXPECT_EQ(error_text(open("file = '~/keys', field = 'key'")), "");
  for (const auto& [source, cause] : kCases) {
    const std::string said = error_text(open(source));
    EXPECT_PRED2(has_text, said, cause);
    EXPECT_PRED2(has_text, said, "fix: ");
    EXPECT_FALSE(has_text(said, kKey)) << said;
  }
}

TEST_F(VaultTest, NoCommandIsLookedForInTheProject) {
  for (const char* path : {"bin/get-key", "~/bin/get-key"})
    user_.write(path, with_key("#!/bin/sh\necho VALUE\n"), 0700);
  user_.host.environment["PATH"] = user_.host.directory + "/bin";
  EXPECT_PRED2(has_text, error_text(open("command = ['get-key']")), "not on PATH");
  user_.host.environment["PATH"] = user_.host.home + "/bin";
  EXPECT_EQ(error_text(open("command = ['get-key']")), "");
}

TEST_F(VaultTest, ARenewalKeepsThePlaceholderAndTheOldValueIsStillRedacted) {
  user_.write("~/keys", kKey);
  Vault vault = open("file = '~/keys'").value();
  const Secret& secret = vault.secrets().at(0);
  const std::string placeholder = secret.placeholder;
  EXPECT_FALSE(secret.is_stale(0));
  user_.write("~/keys", "made-up-newer-key");
  EXPECT_TRUE(secret.is_stale(0));

  renew(vault);
  EXPECT_FALSE(secret.is_stale(0));
  EXPECT_EQ(secret.values.at(0), "made-up-newer-key");
  EXPECT_EQ(vault.with_placeholders("a made-up-newer-key b"), concat("a ", placeholder, " b"));
  EXPECT_EQ(vault.redact(with_key("VALUE made-up-newer-key")), "[KEY] [KEY]");
}

TEST_F(VaultTest, AKeyThatItsSourceHasLostIsNotUsedUntilItIsBack) {
  user_.write("~/keys", kKey);
  Vault vault = open("file = '~/keys'").value();
  user_.write("~/keys", "");
  renew(vault);
  EXPECT_PRED2(has_text, error_text(vault.secrets()[0].check_usable(0)), "no longer has it");
  user_.write("~/keys", kKey);
  renew(vault);
  EXPECT_EQ(error_text(vault.secrets()[0].check_usable(0)), "");
}

TEST_F(VaultTest, ACommandIsRunAgainShortlyBeforeItsKeyExpiresOrOnceAServerRejectsIt) {
  constexpr int64_t kExpiryNs = 8'000'000'000 * kSecondNs;
  user_.write("~/keys", with_key("key = VALUE\nuntil = 8000000000\n"));
  Vault vault = open("command = ['cat', '~/keys'], field = 'key', expires = 'until'").value();
  const Secret& secret = vault.secrets().at(0);
  EXPECT_FALSE(secret.is_stale(kExpiryNs - (61 * kSecondNs)));
  EXPECT_EQ(secret.sure_for_ms(kExpiryNs - (61 * kSecondNs)), 1000U);
  EXPECT_TRUE(secret.is_stale(kExpiryNs - (59 * kSecondNs)));
  EXPECT_TRUE(secret.check_usable(kExpiryNs - 1));
  EXPECT_FALSE(secret.check_usable(kExpiryNs));

  vault.note_rejected({"OTHER"});
  EXPECT_FALSE(secret.is_stale(secret.read_ns));
  vault.note_rejected({"KEY"});
  EXPECT_TRUE(secret.is_stale(secret.read_ns));
  EXPECT_EQ(secret.sure_for_ms(secret.read_ns), 0U);
}

TEST_F(VaultTest, OfAlternativesTheFirstThatHasAValueIsUsed) {
  const std::string text = R"(network.rule.host = 'api.test'
    secret = [{ env = 'FIRST', hosts = 'api.test', one_of = 'login' },
              { env = 'SECOND', hosts = 'api.test', one_of = 'login' }])";
  EXPECT_PRED2(has_text, error_text(open_policy(text)), "$FIRST, $SECOND are all missing");
  for (const char* name : {"SECOND", "FIRST"}) {
    user_.host.environment[name] = kKey;
    const Vault vault = open_policy(text).value();
    ASSERT_EQ(vault.secrets().size(), 1U);
    EXPECT_EQ(vault.secrets()[0].grant.variable, name);
  }
}

TEST_F(VaultTest, AnAwsKeyBringsItsIdFromTheSameSection) {
  user_.write("~/aws",
              with_key("[other]\naws_access_key_id = other-id\n"
                       "[work]\naws_access_key_id = work-id\naws_secret_access_key = VALUE"));
  const Vault vault =
      open("file = '~/aws', field = 'work.aws_secret_access_key'", "AWS_SECRET_ACCESS_KEY").value();
  ASSERT_EQ(vault.secrets().size(), 2U);
  EXPECT_EQ(vault.secrets()[1].grant.variable, "AWS_ACCESS_KEY_ID");
  EXPECT_EQ(vault.secrets()[1].values, Strings{"work-id"});
  EXPECT_PRED2(has_text, error_text(open("file = '~/aws'", "AWS_SECRET_ACCESS_KEY")),
               "cannot tell where this AWS key's id is");
}

TEST_F(VaultTest, AnEarlierPlaceholderIsReusedOnlyForTheSameKindOfKey) {
  user_.host.environment["KEY"] = "ghp_made0up0token0123456789";
  Vault vault = open("env = 'KEY'").value();
  for (const char* unfit : {"sk-earlier0placeholder", "ghp_earlier\r\nplaceholder", ""}) {
    vault.reuse_placeholder("KEY", unfit);
    EXPECT_NE(vault.secrets()[0].placeholder, unfit);
  }
  vault.reuse_placeholder("KEY", "ghp_earlier0placeholder");
  EXPECT_EQ(vault.secrets()[0].placeholder, "ghp_earlier0placeholder");
}

TEST_F(VaultTest, ACredentialGoesInAsAVariableOnlyIfItIsBrokeredOrTheUserInsists) {
  Environment& variables = user_.host.environment;
  variables["MY_TOKEN"] = kKey;
  policy::Policy policy{.passed_variables = {"MY_TOKEN", "HOME"}};
  const std::string said = error_text(check_plain_variables(policy, variables, {}));
  EXPECT_PRED2(has_text, said, "--secret MY_TOKEN=HOST");
  EXPECT_FALSE(has_text(said, kKey));
  EXPECT_EQ(check_plain_variables(policy, variables, open("env = 'MY_TOKEN'").value()).value(),
            Strings());
  policy.plain_variables = {"MY_TOKEN"};
  EXPECT_EQ(check_plain_variables(policy, variables, {}).value(),
            Strings{"warning: the sandbox can read MY_TOKEN, which looks like a credential"});
}

}  // namespace
}  // namespace redoubt::secrets
