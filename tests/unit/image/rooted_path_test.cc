#include "image/rooted_path.h"

#include <gtest/gtest.h>

#include "support/temporary_directory.h"

namespace redoubt::image {
namespace {

class RootedPath : public testing::Test {
 protected:
  void link(const char* path, const std::string& target) const {
    EXPECT_TRUE(root_.make_link(path, target));
  }

  TemporaryDirectory top_;
  Directory root_ = top_.make_subdirectory("root").value();
};

TEST_F(RootedPath, FollowsLinksAsTheKernelWouldInsideTheImage) {
  ASSERT_TRUE(root_.make_subdirectory("usr/bin"));
  link("bin", "usr/bin");
  link("usr/bin/absolute", "/etc/a");
  link("usr/bin/relative", "../lib/a");
  link("up", "../..");
  constexpr std::pair<const char*, const char*> kCases[] = {{"/", ""},
                                                            {"/bin/./sh", "usr/bin/sh"},
                                                            {"bin/../lib", "usr/lib"},
                                                            {"/bin/absolute", "etc/a"},
                                                            {"/bin/relative", "usr/lib/a"},
                                                            {"/../../bin", "usr/bin"},
                                                            {"up/up/absent//a", "absent/a"}};
  for (const auto& [path, resolved] : kCases)
    EXPECT_EQ(resolve_in_root(root_, path).value_or("an error"), resolved) << path;
}

TEST_F(RootedPath, NoLinkLeadsToAFileOutsideTheImage) {
  ASSERT_TRUE(top_.create("canary", "outside"));
  link("relative", "../canary");
  link("absolute", top_.path_of("canary"));
  for (const char* path : {"relative", "absolute"}) {
    EXPECT_EQ(read_file(root_.path_of(path)).value_or(""), "outside");
    EXPECT_FALSE(read_in_root(root_, path, kKiB)) << path;
  }
  ASSERT_TRUE(root_.create("canary", "inside"));
  EXPECT_EQ(read_in_root(root_, "relative", kKiB).value_or(""), "inside");
}

TEST_F(RootedPath, ALoopOrAFifoIsAnErrorAndNoWait) {
  link("a", "b");
  link("b", "/a");
  const Result<std::string> looped = resolve_in_root(root_, "a");
  EXPECT_TRUE(!looped && looped.error().errno_value == ELOOP);
  ASSERT_EQ(mkfifoat(root_.fd(), "fifo", 0600), 0);
  EXPECT_FALSE(open_in_root(root_, "fifo"));
}

}  // namespace
}  // namespace redoubt::image
