#include <gtest/gtest.h>

#include "base/text.h"
#include "workspace/hiding/credential_files.h"
#include "workspace/hiding/redaction.h"

namespace redoubt::workspace {
namespace {

using Redactor = std::string (*)(std::string_view);

std::string widened(std::string_view text, size_t width) {
  std::string wide;
  for (const char byte : text) wide += byte + std::string(width - 1, '\0');
  return wide;
}

// Each file has "SECRET" where one goes. It is tried as a short password and as a long token, and
// as several systems would save it.
void expect_hidden(Redactor redact, const Strings& files,
                   const Strings& secrets = {"hunter2", "c4n4ry7Q2x9Lm4Zp8Rw1"}) {
  for (const std::string& file : files) {
    for (const std::string& secret : secrets) {
      const std::string text = replace_all(file, "SECRET", secret);
      ASSERT_TRUE(has_text(text, secret));
      for (const std::string& saved :
           {text, text + "\n", "\xef\xbb\xbf" + text, replace_all(text, "\n", "\r\n"),
            replace_all(text, "\n", "\r"), "\xff\xfe" + widened(text, 2), widened(text, 2),
            widened(text, 4)}) {
        std::string shown = redact(saved);
        std::erase(shown, '\0');
        EXPECT_FALSE(has_text(shown, secret)) << text << "\nis shown as\n" << shown;
      }
    }
  }
}

void expect_unchanged(Redactor redact, const Strings& files) {
  for (const std::string& file : files) EXPECT_EQ(redact(file), file);
}

TEST(Dotenv, NoSpellingOfASecretShows) {
  expect_hidden(redact_dotenv, {"A=SECRET",
                                "export A=SECRET",
                                "export\tA = 'SECRET'",
                                "A: SECRET",
                                "SECRET",
                                "set A=SECRET",
                                "# A=SECRET",
                                "A=1 # SECRET",
                                "A=1\t#SECRET",
                                "A=\"1\" SECRET",
                                "A=\"\"SECRET\"\"",
                                "A='true'SECRET",
                                "A=1 B=SECRET",
                                "A=1;B=SECRET",
                                "A=\"one\nSECRET=\ntwo\"",
                                "A=one\\\nSECRET=",
                                "A=\"SECRET",
                                "A=\"x\\\"\nSECRET=1\"",
                                "A=-----BEGIN KEY-----\nSECRET=\n-----END KEY-----",
                                "A=${B:-SECRET}",
                                "A=redis://:SECRET@localhost",
                                "A=https://SECRET@localhost/",
                                "A=http://localhost/?key=SECRET",
                                "A=http://localhost/#SECRET",
                                "A=https://hooks.test/SECRET",
                                "A=https://SECRET.test",
                                "A=mysql://me:x@SECRET@localhost/db",
                                "A=jdbc:mysql://localhost/db;password=SECRET"});
  expect_hidden(redact_dotenv,
                {"A=wrapped\nSECRET=", "A=wrapped\nSECRET==", "A=http://localhost/SECRET"},
                {"c4n4ry7Q2x9Lm4Zp8Rw1"});
  expect_hidden(redact_dotenv, {"PIN=SECRET", "DB_PW=SECRET", "PASSWORD=SECRET"}, {"4711", "test"});
}

TEST(Dotenv, KeepsKeysAndTheShapeOfValues) {
  EXPECT_EQ(
      redact_dotenv("export A=x\nB: y\nEMPTY=\nTOKEN_TTL=3600\nAUTH_PORT=80\nAUTH_HOST=localhost\n"
                    "DB=\"postgres://app:pw@localhost:5432/shop\"\nAPI=https://api.test/v1\n"),
      "export "
      "A=redoubt-hidden\nB=redoubt-hidden\nEMPTY=\nTOKEN_TTL=0\nAUTH_PORT=80\nAUTH_HOST=localhost\n"
      "DB=postgres://app:redoubt-hidden@localhost:5432/shop\nAPI=https://redoubt-hidden.invalid\n");
}

TEST(Dotenv, AHarmlessFileStaysAsItIs) {
  expect_unchanged(redact_dotenv,
                   {"", "DEBUG=\"true\"\r\n\r\nPORT = 3000", "URL=http://127.0.0.1:8080/api/v1\n"});
}

TEST(Npmrc, NoSpellingOfATokenShows) {
  expect_hidden(
      redact_npmrc,
      {"//r.test/:_authToken=SECRET", "_auth = \"SECRET\"", "//r.test/:_password=SECRET",
       "; SECRET", "a=b # SECRET", "_authToken=SECRET ${TOKEN}", "_authToken=SECRET # ${TOKEN}",
       "_authToken=${TOKEN:-SECRET}", "_authToken=${TOKEN} ; SECRET",
       "registry=https://me:SECRET@r.test/", "registry=https://me:a/SECRET@r.test/",
       "registry=https://me:SECRET#1@r.test/", "registry=https://r.test/?t=SECRET",
       "https-proxy=me:SECRET@p.test:80", "key=\"-----BEGIN PRIVATE KEY-----\\nSECRET\"",
       "npmAuthToken: SECRET", "npmAuthIdent: \"me:SECRET\"",
       "scopes:\n  npmAuthToken: >-\n    SECRET\n", "\"//r.test/:_authToken\" \"SECRET\""});
  expect_hidden(redact_npmrc,
                {"registry=https://r.test/SECRET/me/", "_authToken=\nSECRET",
                 "//r.test/SECRET/:always-auth=true"},
                {"c4n4ry7Q2x9Lm4Zp8Rw1", "0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"});
}

TEST(Npmrc, KeepsRegistriesAndReferencesToVariables) {
  expect_unchanged(redact_npmrc,
                   {"@acme:registry=https://r.test:4873/@acme/\nalways-auth=true\n",
                    "//r.test/:_authToken=${NPM_TOKEN}\r\n", "npmAuthToken: \"${NPM_TOKEN}\"\n",
                    "onlyBuiltDependencies=x\n", "enableTransparentWorkspaces: false\n"});
  EXPECT_EQ(redact_npmrc("_auth=x\nregistry=https://me:pw@r.test/\n"),
            "registry=https://r.test/\n");
}

TEST(GitConfig, NoSpellingOfATokenShows) {
  expect_hidden(
      redact_git_config,
      {"url = https://SECRET@g.test/x", "url = \"https://me:a SECRET@g.test/x\"",
       "url = https://me:\\\nSECRET@g.test", "url = ssh://me:SECRET@g.test/x",
       "url = https://g.test/x?private_token=SECRET",
       "[url \"https://me:SECRET@g.test/\"]\ninsteadOf = g:", "[http] extraHeader = X-Key: SECRET",
       "[http \"https://g.test/\"]\n\textraheader = AUTHORIZATION: basic \\\n SECRET",
       "proxy = me:SECRET@p.test", "helper = \"!f() { echo password=SECRET; }; f\"",
       "oauth-token = SECRET", "username = SECRET", "# SECRET", "[core] ; SECRET",
       "bare = false # SECRET", "sshCommand = sshpass -p SECRET ssh",
       "ship = !curl -H 'Authorization: Bearer SECRET' g.test"});
}

TEST(GitConfig, KeepsSectionsAndOrdinarySettings) {
  expect_unchanged(redact_git_config,
                   {"[remote \"origin\"]\n\turl = ssh://git@g.test/x\n\tpushurl = git@g.test:x\n",
                    "[branch \"fix-token#1\"]\n\tmerge = refs/heads/fix-token#1\n",
                    "[user]\n\tsigningkey = 0A1B2C3D0A1B2C3D\n", "[alias]\n\tboth = \"!a ; b\"\n",
                    "[core]\n\tprecomposeUnicode\n"});
  EXPECT_EQ(redact_git_config("[http] extraHeader = x\nsslVerify = true\n"),
            "[http]\nsslVerify = true\n");
}

void expect_kind(CredentialKind kind, std::string_view paths) {
  for (const std::string& path : split(paths, ' ')) EXPECT_EQ(credential_kind(path), kind) << path;
}

TEST(CredentialFiles, AreKnownByNameWithTheirVariantsAndBackups) {
  using enum CredentialKind;
  expect_kind(
      kDotenv,
      ".env a/.ENV .env.local .env-prod .env2 .env~ #.env# .env.bak prod.env prod.env.old "
      "app.env.production "
      "sample-service.env .env.example.local .envrc .flaskenv .dev.vars .envs/.production/.django");
  expect_kind(
      kWhole,
      "id_rsa id_rsa.bak .netrc .netrc~ a/.aws/credentials .ssh/config x.p12 terraform.tfstate "
      "terraform.tfstate.1.backup credentials.json .env.swp ..env.swp .npmrc.swp .git/credentials");
  expect_kind(kMaybeKey, "server.pem server.key.orig deploy_key service-account.json");
  expect_kind(kNpmrc, ".npmrc .npmrc.bak web/.yarnrc.yml");
  expect_kind(kGitConfig,
              ".git/config .git/config.bak refs/a/.git/config .git/modules/refs/config "
              "mirror.git/config .gitconfig");
}

TEST(CredentialFiles, DoNotIncludeExamplesSourceOrBranches) {
  expect_kind(CredentialKind::kNone,
              ".env.example .env.local.sample .env.example.bak example.env .env.dist env.js "
              ".env.d.ts .environment "
              "id_rsa.pub package.json config a.bak .bak .swp ~ .git/HEAD .git/refs/heads/config "
              ".git/logs/refs/heads/.env");
}

TEST(CredentialFiles, AKeyIsToldFromACertificateByItsContent) {
  EXPECT_TRUE(contains_private_key("a.pem", "-----BEGIN EC PRIVATE KEY-----"));
  EXPECT_FALSE(contains_private_key("a.pem", "-----BEGIN CERTIFICATE-----"));
  EXPECT_TRUE(contains_private_key("master.key.bak", "0a1b2c"));
  EXPECT_FALSE(contains_private_key("a.key", "-----BEGIN PUBLIC KEY-----"));
}

TEST(HidePatterns, HaveTheWildcardsOfGitignore) {
  EXPECT_TRUE(pattern_covers("dump-202[0-9].sq?", "a/dump-2024.sql"));
  EXPECT_TRUE(pattern_covers("app/[id]/**/keys", "app/[id]/keys/a"));
  EXPECT_TRUE(pattern_covers("a/**/keys", "a/b/c/keys"));
  EXPECT_FALSE(pattern_covers("a/*.sql", "a/b/c.sql"));
}

TEST(HidePatterns, AreAnchoredOnlyByASlash) {
  EXPECT_TRUE(pattern_covers("*.csv", "a/b.csv"));
  EXPECT_TRUE(pattern_covers("data/", "a/data/b"));
  EXPECT_TRUE(pattern_covers("/data", "data/b"));

  EXPECT_FALSE(pattern_covers("/data", "a/data/b"));
  EXPECT_FALSE(pattern_covers("data", "database"));
}

}  // namespace
}  // namespace redoubt::workspace
