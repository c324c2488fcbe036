#include <gtest/gtest.h>

#include "backend/missing_paths.h"
#include "base/crypto.h"
#include "rootfs/etc/packages.h"
#include "rootfs/etc/system_setting.h"
#include "rootfs/untrusted_path.h"
#include "support/temporary_directory.h"

namespace redoubt::rootfs {
namespace {

constexpr std::string_view kMd5OfAbc = "900150983cd24fb0d6963f7d28e17f72";

Strings paths_that_match(const PackagedPaths& paths, std::string_view bytes) {
  Strings matching;
  for (const auto& [path, packaged] : paths) {
    if (packaged.matches(bytes)) matching.push_back(path);
  }
  return matching;
}

TEST(Packages, DpkgVouchesOnlyForConffilesWithADigest) {
  PackagedPaths paths;
  parse_dpkg_status(
      replace_all("Package: a\nConffiles:\n /etc/a b MD5\n /etc/old MD5 obsolete\n"
                  " /etc/new newconffile\n /opt/x MD5\n /etc/../root/x MD5\n /etc/\n"
                  "Description: Conffiles:\n /etc/prose MD5\n\nPackage: b\nConffiles:",
                  "MD5", kMd5OfAbc),
      paths);
  EXPECT_EQ(paths_that_match(paths, "abc"), (Strings{"a b", "old"}));
  EXPECT_EQ(paths_that_match(paths, "abd"), Strings());
}

TEST(Packages, RpmDigestsAreOfAnyAlgorithmAndAGhostHasNone) {
  PackagedPaths paths;
  parse_rpm_query(
      concat("/etc/md5\t", kMd5OfAbc, "\t\n/etc/sha256\t", sha256_hex("abc"), "\t\n/etc/sha512\t",
             "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a2192992a274fc1a836ba3"
             "c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f\t\n/etc/ghost\t\t\n/etc/link\t\tabc\n",
             "/usr/etc/other\t", kMd5OfAbc, "\t\n"),
      paths);
  EXPECT_EQ(paths_that_match(paths, "abc"), (Strings{"link", "md5", "sha256", "sha512"}));
  EXPECT_EQ(paths_that_match(paths, ""), Strings());
}

TEST(Packages, ApkNamesFilesWithinTheLastDirectory) {
  PackagedPaths paths;
  parse_apk_database(
      replace_all("P:a\nF:etc\nR:top\nZ:SUM\nF:etc/d\nR:inner\na:0:0:644\nZ:SUM\n"
                  "R:unsummed\nF:etcetera\nR:other\nZ:SUM\nF:etc\n\nP:b\nR:x\nZ:SUM\n",
                  "SUM", "Q1qZk+NkcGgWq6PiVxeFDCbJzQ2J0="),
      paths);
  EXPECT_EQ(paths_that_match(paths, "abc"), (Strings{"d/inner", "top"}));
}

TEST(SystemSetting, ACredentialIsFoundWhateverTheFileIsCalled) {
  for (const char* path : {"a.conf", "default/tool", "tool/messages.xml", "tests/a", "a.example"}) {
    EXPECT_TRUE(setting_has_credential(path, "password = Zq8canary4Lm2\n")) << path;
    EXPECT_FALSE(setting_has_credential(path, "colour = blue\n")) << path;
  }
  EXPECT_TRUE(setting_has_credential("netrc", "machine a.test login b password c\n"));
  EXPECT_TRUE(setting_has_credential("pip.conf", "index-url = https://a:Zq8canary4@b.test/\n"));
}

TEST(SystemSetting, TheSecretsOfCommonServicesAreFound) {
  const std::map<std::string, std::string> secrets = {
      {"apt/auth.conf.d/corp.conf", "machine apt.test login ci password VALUE\n"},
      {"apt/sources.list.d/corp.list", "deb https://ci:VALUE@apt.test/ stable main\n"},
      {"apt/apt.conf.d/95proxy", "Acquire::http::Proxy \"http://me:VALUE@proxy.test\";\n"},
      {"yum.repos.d/corp.repo", "[corp]\nusername=ci\npassword=VALUE\n"},
      {"profile.d/corp.sh", "export CORP_API_TOKEN=VALUE\n"},
      {"containers/auth.json", R"({"auths": {"a.test": {"auth": "VALUE"}}})"},
      {"maven/settings.xml", "<server><password>VALUE</password></server>\n"},
      {"agent/agent.yaml", "api_key: VALUE\n"},
      {"nslcd.conf", "bindpw VALUE\n"},
      {"msmtprc", "account a\npassword VALUE\n"},
      {"snmp/snmpd.conf", "rocommunity VALUE\n"},
      {"bind/named.conf", "key \"a\" { algorithm hmac-sha256; secret \"VALUE\"; };\n"},
      {"wg0.conf", "[Interface]\nPrivateKey = VALUE\n"},
      {"wifi.conf", "network={\n psk=\"VALUE\"\n}\n"},
      {"vendor/licence", "VALUE\n"}};
  for (const auto& [path, content] : secrets) {
    EXPECT_TRUE(setting_has_credential(path, replace_all(content, "VALUE", "Zq8c4Lm2Xv7Tn5Kd9Rb3")))
        << path;
    EXPECT_FALSE(setting_has_credential(path, replace_all(content, "VALUE", "changeme"))) << path;
  }
  for (const char* path : {"krb5.keytab", "ssl/private/a", "app/secrets/a", "app/db-password"})
    EXPECT_TRUE(setting_has_credential(path, "a\n")) << path;
  EXPECT_FALSE(setting_has_credential("php.d/20-tokenizer.ini", "extension=tokenizer\n"));
}

TEST(SystemSetting, ARedactedOneKeepsAllButItsSecrets) {
  EXPECT_EQ(redact_setting("php/php.ini", "memory_limit = 1G\n"), "memory_limit = 1G\n");
  const std::string shown =
      redact_setting("php/php.ini", "memory_limit = 1G\nmysqli.default_pw = Zq8canary4Lm2\n")
          .value();
  EXPECT_TRUE(shown.starts_with("memory_limit = 1G\n") && !has_text(shown, "canary")) << shown;
  EXPECT_EQ(redact_setting("services", "kpasswd\t464/tcp\n"), "kpasswd\t464/tcp\n");
  EXPECT_EQ(redact_setting("java/client.p12", "a"), std::nullopt);
}

TEST(UntrustedPath, IsNotLookedUpBeneathAnAutomountButOnTheWayHome) {
  const TemporaryDirectory top;
  const std::string base = real_path(top.path()).value();
  ASSERT_TRUE(top.make_subdirectory("auto/me/file") && top.make_subdirectory("auto/server"));
  ASSERT_TRUE(top.make_link("auto/me/link", "../server"));
  const std::string home = base + "/auto/me";
  const MountTable mounts = {{.point = base + "/auto", .type = "autofs"}};
  EXPECT_EQ(resolve_untrusted_path(home + "/link", {}, home), base + "/auto/server");
  EXPECT_EQ(resolve_untrusted_path(home + "/link", mounts, home), "");
  EXPECT_EQ(resolve_untrusted_path(home + "/file", mounts, home), home + "/file");
  EXPECT_EQ(resolve_untrusted_path(home + "/link", {}, home, {home}), "");
  EXPECT_EQ(resolve_untrusted_path("/proc/self/root" + home, {}, home), "");
}

TEST(MissingPaths, AreBoundedAndWellFormed) {
  backend::MissingPaths missing;
  EXPECT_FALSE(missing.add("relative") || missing.add(std::string("/a\0b", 4)) ||
               missing.add(std::string(PATH_MAX, '/')));
  const std::string padding(4000, 'x');
  size_t count = 0;
  while (missing.add(concat("/", count, padding))) ++count;
  EXPECT_TRUE(missing.is_full());
  EXPECT_LE(count, (backend::MissingPaths::kMostBytes / padding.size()) + 1);
}

}  // namespace
}  // namespace redoubt::rootfs
