#include "builder/grants.h"

#include <gtest/gtest.h>

#include "frontends/cli/build_output.h"
#include "image/origin.h"
#include "image/unpack/manifest.h"
#include "support/temporary_directory.h"

namespace redoubt::builder {
namespace {

TEST(BuildLogin, IsUsedOnlyForTheImagesThatItWasGrantedFor) {
  const auto covers = [](const char* grant, const char* image) {
    const image::ImageReference name = image::ImageReference::parse(image).value();
    return may_use_login({grant}, concat(name.registry, "/", name.repository));
  };
  EXPECT_TRUE(covers("ghcr.io", "ghcr.io/acme/base:1"));
  EXPECT_TRUE(covers("ghcr.io/acme", "ghcr.io/acme/base"));
  EXPECT_TRUE(covers("docker.io/acme/base", "acme/base:2"));
  EXPECT_FALSE(covers("ghcr.io/acme", "ghcr.io/acme-private/base"));
  EXPECT_FALSE(covers("ghcr.io", "ghcr.io.other.test/acme/base"));
  EXPECT_FALSE(covers("ghcr.io", "ghcr.io:444/acme/base"));
  EXPECT_FALSE(covers("", "ghcr.io/acme/base"));
}

TEST(BuildImages, APrivateOneNeedsAFlagThatNamesIt) {
  using enum image::ImageOrigin::Kind;
  const TemporaryDirectory state;
  const image::ImageStore store = image::ImageStore::open(state).value();
  const auto add = [&](const std::string& name, const std::vector<image::ImageOrigin>& origins) {
    const image::ImageRecord record{.digest = image::digest_of(name), .has_owners = true};
    const image::Image made = store.commit(store.begin().value(), record, name).value();
    EXPECT_TRUE(store.add_name(made, image::ImageReference::parse(name).value()));
    for (const image::ImageOrigin& origin : origins) EXPECT_TRUE(image::add_origin(made, origin));
  };
  const auto use = [&](const std::string& name, const BuildOptions& options = {}) {
    return check_image_use(store, options, "/p", store.find(name).value(), name);
  };
  add("public", {{kAnonymousPull, "ghcr.io/acme/public"}});
  add("imported", {{kImport}});
  add("own", {{kProject, "/other"}, {kProject, "/p"}});
  add("private", {{kPullWithLogin, "ghcr.io/acme/private"}});
  add("others", {{kProject, "/p/inner"}});
  add("scratchpad", {{kProject, ""}});
  add("unknown", {});
  for (const char* name : {"public", "imported", "own"}) EXPECT_TRUE(use(name)) << name;
  for (const std::string name : {"private", "others", "scratchpad", "unknown"}) {
    const Result<> refused =
        use(name, {.logins = {"ghcr.io/b"}, .granted_images = {"own", "none"}});
    ASSERT_FALSE(refused) << name;
    EXPECT_TRUE(refused.error().fix.ends_with("--use-image " + name));
    EXPECT_FALSE(use(image::digest_of(name))) << name;
    EXPECT_TRUE(use(image::digest_of(name), {.granted_images = {name}})) << name;
  }
  EXPECT_TRUE(use("private", {.logins = {"ghcr.io/acme"}}));
}

TEST(BuildCache, DependsOnTheRegistrySettingsThatAStepGets) {
  const auto inputs = [](const char* path, const char* text) {
    return policy_inputs({.home_files = {{path, text}}}, "/p");
  };
  for (const char* path : {".npmrc", ".config/pip/pip.conf", ".config/go/env"}) {
    EXPECT_NE(inputs(path, "a.test"), policy_inputs({}, "/p")) << path;
    EXPECT_NE(inputs(path, "a.test"), inputs(path, "b.test")) << path;
  }
  EXPECT_EQ(inputs(".claude.json", "{}"), policy_inputs({}, "/other"));
  EXPECT_NE(policy_inputs({.read = {"/a"}}, "/a/p"), policy_inputs({.read = {"/a"}}, "/a/q"));
}

TEST(BuildOutput, AStepCannotDriveTheTerminalOrSpeakForRedoubt) {
  cli::QuotedOutput output;
  EXPECT_EQ(output.add("\x1b[1;31mred\x1b[0m\r\n\x1b[2Kone\rredoubt: tw"), "  | red\n  | one\n");
  EXPECT_EQ(output.add("o\n\x1b]52;c;YQ==\a"), "  | redoubt: two\n");
  const std::string last = output.finish();
  EXPECT_TRUE(has_text(last, "]52;c;YQ==") && last.find_first_of("\x1b\a") == std::string::npos);
}

}  // namespace
}  // namespace redoubt::builder
