#include "rootfs/layout.h"

#include <unistd.h>

#include <cstdlib>

#include <gtest/gtest.h>

#include "base/directory.h"
#include "base/path.h"
#include "rootfs/agent_settings.h"
#include "rootfs/toolchains.h"

namespace redoubt::rootfs {
namespace {

using Kind = backend::Mount::Kind;

// Plans over a scratch directory, which has the user's home and the project in it.
class LayoutTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "redoubt-layout-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    top_ = Directory::open(real_path(pattern).value()).value();
  }

  void TearDown() override {
    EXPECT_TRUE(Directory::open(parent_path(top_.path()))->remove(base_name(top_.path())));
  }

  std::string at(const std::string& path) const { return top_.path_of(path); }

  void write(const std::string& path, std::string_view content = "#!/bin/sh\n") const {
    ASSERT_TRUE(top_.make_subdirectory(parent_path(path)));
    ASSERT_TRUE(top_.create(path, content, content.starts_with("#!") ? 0700 : 0600));
  }

  void link(const std::string& path, const std::string& target) const {
    ASSERT_TRUE(top_.make_subdirectory(parent_path(path)));
    ASSERT_TRUE(top_.make_link(path, target));
  }

  void search(const std::string& directory) {
    const store::Host host{.environment = {{"PATH", at(directory)}},
                           .directory = at("home/project"),
                           .home = at("home"),
                           .real_home = at("home")};
    add_toolchains(layout_, host, {}, store::FactCache(top_), host.directory, "");
  }

  // Each target, after "-" where it is hidden and "@" where it is a link.
  Strings plan() const {
    Strings lines;
    const std::vector<backend::Mount> mounts = backend::check_layout(layout_.finish()).value();
    for (const backend::Mount& mount : mounts) {
      const char* mark = mount.kind == Kind::kLink ? "@" : "";
      lines.push_back(concat(mount.kind == Kind::kHidden ? "-" : mark,
                             replace_all(mount.target, top_.path() + "/", "")));
    }
    return lines;
  }

  Directory top_;
  Layout layout_;
};

TEST_F(LayoutTest, ATreeMakesItsPartsNeedlessInEitherOrder) {
  for (const char* path : {"/a/early", "/a", "/a/late", "/ab"}) layout_.show(path);
  EXPECT_EQ(plan(), (Strings{"/a", "/ab"}));
}

TEST_F(LayoutTest, APrivateDirectoryDoesNotShowTheHost) {
  layout_.show("/a");
  layout_.add({.kind = Kind::kWritable, .target = "/a/home", .source = "/state/home"});
  EXPECT_TRUE(layout_.shows("/a/other"));
  EXPECT_FALSE(layout_.shows("/a/home/bin"));
  layout_.show("/a/home/bin");
  EXPECT_EQ(plan(), (Strings{"/a", "/a/home", "/a/home/bin"}));
}

TEST_F(LayoutTest, AWorkspaceWithinAShownTreeStays) {
  layout_.show("/a");
  layout_.add({.kind = Kind::kLayered, .target = "/a/p", .source = "/a/p", .is_workspace = true});
  EXPECT_EQ(plan(), (Strings{"/a", "/a/p"}));
}

TEST_F(LayoutTest, AHiddenPathIsCoveredOnlyWhereItWouldShow) {
  for (const char* path : {"/a", "/b/state/part", "/c/key"}) layout_.show(path);
  for (const char* path : {"/a/state", "/a/state", "/b/state", "/c/key"}) layout_.hide(path);
  EXPECT_EQ(plan(), (Strings{"/a", "-/a/state"}));
}

TEST_F(LayoutTest, ADirectoryInAShownTreeUncoversNothing) {
  layout_.show("/a");
  for (const char* path : {"/a/keys", "/a/state", "/a/state/work", "/b"})
    layout_.add({.kind = Kind::kDirectory, .target = path});
  for (const char* path : {"/a/keys/key", "/a/state", "/a/state/key", "/b/key"}) layout_.hide(path);
  EXPECT_EQ(plan(), (Strings{"/a", "/a/keys", "-/a/keys/key", "-/a/state", "/b"}));
}

TEST_F(LayoutTest, EveryLinkOnTheWayIsMadeInsideAndNothingIsShownByThat) {
  write("disk/v2/file");
  link("disk/current", "v2");
  link("home/tool", "../disk/current");
  EXPECT_EQ(layout_.follow(at("home/tool/../v2/file")), at("disk/v2/file"));
  EXPECT_EQ(plan(), (Strings{"@disk/current", "@home/tool"}));
}

TEST_F(LayoutTest, APathThatLeadsNowhereOrThroughTheProjectLeavesNoTrace) {
  write("secret/file");
  link("dangling", "missing");
  link("circle", "circle");
  link("project/planted", "../secret");
  link("by-way-of", "project/planted");
  for (const char* path : {"dangling", "circle", "project/planted/file", "by-way-of/file"}) {
    EXPECT_EQ(layout_.follow(at(path), at("project")), "") << path;
  }
  EXPECT_EQ(plan(), Strings{});
  EXPECT_EQ(layout_.follow(at("by-way-of/file")), at("secret/file"));
}

TEST_F(LayoutTest, OfAnInstallationOnlyTheCodeIsShown) {
  for (const char* path : {"bin/cc", "lib/a", "share/a", "etc/npmrc", "token", "arm-none-eabi/a"}) {
    write(concat("home/kit/", path));
  }
  write("home/kit/bin/.netrc", "password");
  search("home/kit/bin");
  EXPECT_EQ(plan(), (Strings{"home/kit/arm-none-eabi", "home/kit/bin", "-home/kit/bin/.netrc",
                             "home/kit/lib", "home/kit/share"}));
}

TEST_F(LayoutTest, ALinkNamedAsCodeDoesNotBringTheHomeOrTheUsersData) {
  write("home/kit/bin/tool");
  write("home/.local/share/keyring");
  link("home/kit/lib", "..");
  link("home/kit/share", "../.local/share");
  search("home/kit/bin");
  EXPECT_TRUE(layout_.shows(at("home/kit/bin/tool")));
  EXPECT_FALSE(layout_.shows(at("home/.local/share/keyring")));
}

TEST_F(LayoutTest, OfAnyOtherDirectoryOnlyTheProgramsAreShown) {
  write("home/Downloads/tool");
  write("home/Downloads/statement.pdf", "private");
  write("home/Downloads/.envrc");
  search("home/Downloads");
  EXPECT_EQ(plan(), Strings{"home/Downloads/tool"});
}

std::string settings(const std::string& name, std::string_view content) {
  return without_credentials(name, content, SettingsRole::kSettings)
      .value_or(CleanSettings{"refused"})
      .text;
}

TEST(AgentSettings, ADataFileWithVeryManyValuesLosesItsKeyToo) {
  std::string data = R"({"api_key":"canary","vector":[0)";
  for (int i = 0; i < 1'000'000; ++i) data += ",0";
  const auto clean = without_credentials("a.json", data + "]}", SettingsRole::kData);
  EXPECT_FALSE(has_text(clean.value().text, "canary"));
}

TEST(AgentSettings, NamesAreJudgedByTheirWords) {
  EXPECT_EQ(settings("a.json", R"({"author":"a","key":"ctrl+x","tokenizer":"b","x_ApiKey":"c"})"),
            "{\"author\":\"a\",\"key\":\"ctrl+x\",\"tokenizer\":\"b\"}\n");
}

TEST(AgentSettings, TheNameOfAVariableIsNoCredential) {
  EXPECT_EQ(settings("a.toml", "env_key = 'MY_KEY'\napi_key = 'MY_KEY'\nenv_token = 'abc'"),
            "\"env_key\" = \"MY_KEY\"\n");
}

TEST(AgentSettings, AFileThatIsCutShortAnywhereIsRefused) {
  const std::string whole = R"({"a": "\"", /* b */ "token": ["x",],})";
  EXPECT_EQ(settings("a.json", whole), "{\"a\":\"\\\"\"}\n");
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_EQ(settings("a.json", whole.substr(0, length)), "refused") << length;
  }
}

}  // namespace
}  // namespace redoubt::rootfs
