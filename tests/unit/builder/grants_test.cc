#include <gtest/gtest.h>

#include "builder/fetcher.h"
#include "frontends/cli/build_output.h"

namespace redoubt::builder {
namespace {

TEST(BuildLogin, IsUsedOnlyForTheImagesThatItWasGrantedFor) {
  const auto covers = [](const char* grant, const char* image) {
    return may_use_login({grant}, image::ImageReference::parse(image).value());
  };
  EXPECT_TRUE(covers("ghcr.io", "ghcr.io/acme/base:1"));
  EXPECT_TRUE(covers("ghcr.io/acme", "ghcr.io/acme/base"));
  EXPECT_TRUE(covers("docker.io/acme/base", "acme/base:2"));
  EXPECT_FALSE(covers("ghcr.io/acme", "ghcr.io/acme-private/base"));
  EXPECT_FALSE(covers("ghcr.io", "ghcr.io.other.test/acme/base"));
  EXPECT_FALSE(covers("ghcr.io", "ghcr.io:444/acme/base"));
  EXPECT_FALSE(covers("", "ghcr.io/acme/base"));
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
