#include <cstdlib>

#include <gtest/gtest.h>

#include "base/directory.h"
#include "base/path.h"
#include "policy/decide.h"
#include "policy/explain.h"
#include "policy/profiles.h"
#include "policy/secret_scope.h"
#include "profiles/fit_profile.h"
#include "secrets/vault.h"

namespace redoubt::profiles {
namespace {

// Fits a profile to a scratch home.
class RegistriesTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = "/tmp/redoubt-registries-XXXXXX";
    host_.home = host_.real_home = host_.directory = mkdtemp(pattern.data());
  }

  void TearDown() override { EXPECT_TRUE(Directory::open("/tmp")->remove(base_name(host_.home))); }

  void write(const std::string& path, std::string_view text) const {
    ASSERT_TRUE(make_directories(parent_path(join_path(host_.home, path)), 0700));
    ASSERT_TRUE(Directory::open(host_.home)->replace(path, text));
  }

  Result<> try_fit(const std::string& name) {
    profile_ = policy::read_profile(name, {}).value();
    notices_.clear();
    Result<> fitted = fit_profile(profile_, {host_, project_, {name, written_, nullptr, notices_}});
    // These depend on the machine that runs the tests.
    std::erase_if(notices_, [](const std::string& line) { return has_text(line, " in /etc/"); });
    return fitted;
  }

  // The real values, in the order of their secrets.
  Strings fit(const std::string& name) {
    EXPECT_TRUE(try_fit(name));
    const secrets::Vault vault =
        secrets::Vault::open(profile_.secrets, host_.environment, "").value();
    Strings values;
    for (const secrets::Secret& secret : vault.secrets()) values.push_back(secret.values[0]);
    return values;
  }

  // Whether the first secret goes with that request.
  bool sends(const std::string& method, const std::string& url) const {
    const net::Url parsed = net::parse_url(url).value();
    const policy::HttpRequest request{.method = method,
                                      .host = net::HostName::parse(parsed.authority.host).value(),
                                      .port = parsed.authority.port.value_or(443),
                                      .target = net::RequestTarget::parse(parsed.target).value(),
                                      .carries_secret = true,
                                      .secrets = {profile_.secrets.at(0).variable}};
    return policy::is_within_scope(profile_.secrets.at(0), request) &&
           policy::decide(profile_, request).action == policy::Action::kAllow;
  }

  std::string inside() const {
    std::string all;
    for (const auto& [path, text] : profile_.home_files) all += text;
    for (const auto& [name, value] : profile_.set_variables) all += value;
    return all;
  }

  bool says(std::string_view words) const { return has_text(join(notices_, "\n"), words); }

  store::Host host_;
  std::string project_;
  policy::Policy written_;
  policy::Policy profile_;
  Strings notices_;
};

TEST_F(RegistriesTest, AHomeWithNoSettingsChangesNoProfile) {
  for (const char* name : {"npm", "pypi", "cargo", "maven", "go"}) {
    EXPECT_EQ(fit(name), Strings());
    EXPECT_EQ(profile_.rules.size(), policy::read_profile(name, {})->rules.size());
    EXPECT_TRUE(profile_.home_files.empty() && profile_.endpoints.empty() && notices_.empty());
  }
}

TEST_F(RegistriesTest, AnNpmrcReadsAsNpmReadsIt) {
  host_.environment["HALF"] = "half";
  write(".npmrc",
        "\xef\xbb\xbf; mine\r\n  @a:registry = \"https://a.test/x/\"\r\n"
        "#//a.test/:_authToken=old\r\n//a.test/:_authToken = one\\;two ; why\r\n"
        "//b.test:8443/:_authToken='${HALF}-${NONE?}${NONE:-rest}'\r\n");
  EXPECT_EQ(fit("npm"), (Strings{"one;two", "half-rest"}));
  EXPECT_TRUE(sends("GET", "https://a.test/x/@a%2fname"));
  EXPECT_FALSE(sends("GET", "https://a.test/y/name"));
  EXPECT_FALSE(sends("GET", "https://a.test:8443/x/name"));
}

TEST_F(RegistriesTest, ALoginOfAnotherHostOrPathIsNotARegistrys) {
  write(".npmrc",
        "registry=https://a.test.evil.test/\n@b:registry=https://b.test/xy\n"
        "//a.test:_authToken=for-a\n//b.test/x:_authToken=for-x\n");
  EXPECT_EQ(fit("npm"), (Strings{"for-a", "for-x"}));
  EXPECT_EQ(profile_.secrets[0].hosts[0].str(), "a.test");
  EXPECT_EQ(profile_.secrets[1].scope[0].paths, Strings{"/x/**"});
}

TEST_F(RegistriesTest, AGitLabTokenReadsPackagesAndNoRepository) {
  for (const auto& [host, lines] :
       {std::pair{"gitlab.com", "//gitlab.com/:_authToken=made-up"},
        std::pair{"gitlab.corp.test", "//gitlab.corp.test/:_authToken=made-up"},
        std::pair{"git.test", "//git.test/api/v4/:_authToken=made-up"},
        std::pair{"git.test",
                  "//git.test/:_authToken=made-up\n"
                  "@a:registry=https://git.test/api/v4/packages/npm/"}}) {
    write(".npmrc", lines);
    fit("npm");
    const std::string api = concat("https://", host, "/api/v4");
    EXPECT_TRUE(sends("GET", api + "/packages/npm/@a%2fb")) << lines;
    EXPECT_TRUE(sends("GET", api + "/projects/7/packages/npm/@a/b/-/b-1.tgz")) << lines;
    EXPECT_FALSE(sends("GET", api + "/projects/7/variables")) << lines;
    EXPECT_FALSE(sends("PUT", api + "/projects/7/packages/npm/@a%2fb")) << lines;
  }
}

// A project's .envrc can set these variables, and knows the value of a harmless one.
TEST_F(RegistriesTest, ALoginThatIsAPassedVariableStillNeedsConsentForItsHost) {
  written_.passed_variables = {"STAGE"};
  host_.environment = {{"STAGE", "testing"}, {"npm_config_//a.test/:_authToken", "testing"}};
  EXPECT_EQ(fit("npm"), Strings());
  EXPECT_EQ(inside(), "//a.test/:_authToken=${STAGE}\n");
  ASSERT_EQ(profile_.endpoints.size(), 1U);
  EXPECT_TRUE(profile_.endpoints[0].is_registry && profile_.endpoints[0].url == "https://a.test");
}

TEST_F(RegistriesTest, ALoginInAUrlOfAnotherSchemeStaysOutside) {
  host_.environment["PIP_FIND_LINKS"] = "s3://me:made-up@bucket/wheels /srv/wheels";
  fit("pypi");
  EXPECT_EQ(inside(), "s3://bucket/wheels /srv/wheels");
}

TEST_F(RegistriesTest, AnIndexsFilesLieBesideIt) {
  for (const auto& [index, file] :
       {std::pair{"a.test/root/pypi/+simple/", "a.test/root/pypi/+f/1/a.whl"},
        std::pair{"a.test/api/v4/projects/g%2fp/packages/pypi/simple",
                  "a.test/api/v4/projects/g%2Fp/packages/pypi/files/1/a.whl"},
        std::pair{"pkgs.dev.azure.com/org/project/_packaging/feed/pypi/simple/",
                  "pkgs.dev.azure.com/org/5e23/_packaging/56fc/pypi/download/a/1/a.whl"}}) {
    host_.environment["PIP_INDEX_URL"] = concat("https://me:made-up@", index);
    EXPECT_EQ(fit("pypi"), Strings{"made-up"});
    EXPECT_TRUE(sends("GET", concat("https://", file))) << file;
    EXPECT_FALSE(sends("GET", concat("https://", cut(file, '/').before, "/other/a.whl")));
  }
}

TEST_F(RegistriesTest, ARegistryThatCannotBeGrantedIsNamedAndNeverReplacedByThePublicOne) {
  host_.environment["FURY_TOKEN"] = "made-up-secret";
  for (const auto& [url, kept] :
       {std::pair{"http://me:made-up-secret@a.test/", "http://a.test/"},
        std::pair{"https://me:made-up-secret@10.0.0.7/", "https://10.0.0.7/"},
        std::pair{"https://a.test/${FURY_TOKEN}/me/", "https://registry.invalid/"},
        std::pair{"https://me:made-up-secret/x@a.test/", "https://registry.invalid/"},
        std::pair{"https://a.test/?key=made-up-secret", "https://registry.invalid/"}}) {
    write(".npmrc", concat("registry=", url));
    EXPECT_EQ(fit("npm"), Strings()) << url;
    EXPECT_EQ(inside(), concat("registry=", kept, "\n"));
    EXPECT_TRUE(profile_.endpoints.empty() && notices_.size() == 1 && !says("made-up-secret"));
  }
}

TEST_F(RegistriesTest, ALoginThatCannotBeSentIsNamed) {
  for (const auto& [lines, words] :
       {std::pair{"//a.test/:_authToken=${UNSET}", "export UNSET"},
        std::pair{"//a.test/:_authToken=abc", "under 4 characters"},
        std::pair{"//a.test/:_auth=*", "base64"},
        std::pair{"//a.test/:tokenHelper=/bin/helper", "tokenHelper"}}) {
    write(".npmrc", concat("registry=https://a.test\n", lines));
    EXPECT_EQ(fit("npm"), Strings());
    EXPECT_TRUE(says(words)) << words;
    EXPECT_EQ(inside(), "registry=https://a.test\n");
  }
}

TEST_F(RegistriesTest, ALocalRegistryGetsARouteAndOverPlainHttpNoToken) {
  write(".npmrc", "registry=http://127.0.0.1:4873/\n//127.0.0.1:4873/:_authToken=made-up");
  EXPECT_EQ(fit("npm"), Strings());
  EXPECT_EQ(inside(), "registry=http://localhost:4873/\n");
  EXPECT_TRUE(profile_.routes.contains({"localhost", 4873}) && says("only over TLS"));
  EXPECT_EQ(profile_.endpoints.size(), 1U);
}

TEST_F(RegistriesTest, APolicysOwnFileTakesThePlaceOfTheUsers) {
  write(".npmrc", "registry=https://a.test\n//a.test/:_authToken=made-up");
  EXPECT_EQ(fit("npm").size(), 1U);
  written_.home_files[".npmrc"] = "";
  EXPECT_TRUE(fit("npm").empty() && profile_.endpoints.empty());
}

TEST_F(RegistriesTest, OnlyAPrivateAddressOfAnotherMachineIsOpenToARegistry) {
  write(".npmrc", "registry=https://a.test");
  fit("npm");
  const std::vector own = {net::IpAddress::parse("10.0.0.1").value()};
  const auto reaches = [&](const char* url, const char* address) {
    return policy::explain(profile_, {"GET", url, {address}}, own)->action ==
           policy::Action::kAllow;
  };
  for (const char* address : {"10.0.0.2", "192.168.1.1", "fd12::1"})
    EXPECT_TRUE(reaches("https://a.test/x", address)) << address;
  for (const char* address : {"10.0.0.1", "127.0.0.1", "169.254.169.254", "100.100.100.200",
                              "fd00:ec2::254", "fe80::1", "64:ff9b::a00:1"})
    EXPECT_FALSE(reaches("https://a.test/x", address)) << address;
  EXPECT_FALSE(reaches("https://registry.npmjs.org/x", "10.0.0.2"));
}

TEST_F(RegistriesTest, PipsListsContinueAndATokenMayBeTheUserName) {
  write(".pip/pip.conf", "[global]\nindex-url = https://old:made-up-old@old.test/simple\n");
  write(".config/pip/pip.conf",
        "[global]\ntimeout = 5\nindex-url=https://pypi.org/simple\n[install]\nextra-index-url =\n"
        "    https://made-up-token@a.test/simple\n    # why\n\n    https://b.test/simple\n");
  write(".netrc",
        "# mine\nmacdef init\nmachine b.test login no password macro\n\n"
        "machine b.test login me password \"#made up\"\ndefault login any password everywhere\n");
  EXPECT_EQ(fit("pypi"), (Strings{"made-up-token", "#made up"}));
  EXPECT_EQ(profile_.endpoints.size(), 2U);
  EXPECT_FALSE(has_text(inside(), "made") || has_text(inside(), "old.test"));
}

TEST_F(RegistriesTest, SettingsPastedFromAWebPageAreReadOrNamed) {
  write(".npmrc", "registry\u00a0=\u00a0https://a.test\n");
  fit("npm");
  EXPECT_EQ(inside(), "registry=https://a.test\n");
  write(".pip/pip.conf", "[global]\nindex-url\u00a0= https://a.test/simple # login: made-up\n");
  fit("pypi");
  EXPECT_EQ(inside(), "[global]\nindex-url = https://a.test/simple\n");
  write(".pip/pip.conf", "[global]\nindex-url = \"https://me:made-up@a.test/simple\"\n");
  EXPECT_EQ(fit("pypi"), Strings());
  EXPECT_TRUE(says("no quotes") && has_text(inside(), "a.test") && !has_text(inside(), "made-up"));
}

TEST_F(RegistriesTest, UvsOwnStoreHasLogins) {
  write(".config/uv/uv.toml", "[pip]\nindex-url = 'https://a.test/x/simple'\n");
  write(".local/share/uv/credentials/credentials.toml",
        "[[credential]]\nservice = 'https://a.test/y'\nusername = 'me'\npassword = 'for-y'\n"
        "[[credential]]\nservice = 'https://a.test/x'\nusername = 'me'\npassword = 'for-x'\n");
  EXPECT_EQ(fit("pypi"), Strings{"for-x"});
}

TEST_F(RegistriesTest, WhatCargoCannotBringIsNamed) {
  write(".cargo/config.toml",
        "include = ['more.toml']\n[registries]\na.index = 'https://me:made-up@a.test/index.git'\n"
        "b = { index = 'sparse+https://b.test/', credential-provider = 'cargo:libsecret' }\n");
  write(".cargo/credentials.toml", "[registries.c]\ntoken = 'made-up'\n");
  EXPECT_EQ(fit("cargo"), Strings());
  EXPECT_TRUE(says("git index") && says("CARGO_REGISTRIES_B_TOKEN") && says("token for c"));
  EXPECT_TRUE(says("settings include"));
  EXPECT_FALSE(has_text(inside(), "made-up") || says("made-up"));
}

TEST_F(RegistriesTest, WhatMavenCannotBringIsNamed) {
  write(".m2/settings.xml",
        "<settings><mirrors><mirror><id>a</id><url>https://a.test/m</url></mirror></mirrors>"
        "<servers><server><id>a</id><username>me</username><password>{made-up=}</password></server>"
        "<server><id>deploy</id><password>made-up</password></server></servers></settings>");
  EXPECT_EQ(fit("maven"), Strings());
  EXPECT_TRUE(says("encrypted") && says("login for deploy"));
  EXPECT_TRUE(has_text(inside(), "https://a.test/m") && !has_text(inside(), "made-up"));
}

TEST_F(RegistriesTest, SettingsThatCannotBeParsedStopTheRunAndAreNotQuoted) {
  write(".cargo/credentials.toml", "[registries.a]\ntoken = made-up\n");
  EXPECT_EQ(try_fit("cargo").error().message,
            "~/.cargo/credentials.toml:2 is not TOML, and may name your registry");
  write(".m2/settings.xml", "<settings>\n<password>made-up");
  EXPECT_EQ(try_fit("maven").error().message,
            "~/.m2/settings.xml:2 is not XML, and may name your repository");
}

}  // namespace
}  // namespace redoubt::profiles
