#include "store/fact_cache.h"

#include <gtest/gtest.h>

#include "support/temporary_directory.h"

namespace redoubt::store {
namespace {

class FactCaches : public testing::Test {
 protected:
  // Gives how many times the work has been done.
  int get(std::string_view inputs) {
    const Strings words = {"one", "", "two\nlines"};
    const auto work = [&]() -> Result<Strings> {
      ++times_;
      return words;
    };
    EXPECT_EQ(FactCache(state_).get("topic", inputs, work), words);
    return times_;
  }

  TemporaryDirectory state_;
  int times_ = 0;
};

TEST_F(FactCaches, WorkIsDoneAgainOnlyWhenItsInputsChange) {
  EXPECT_EQ(get("a"), 1);
  EXPECT_EQ(get("a"), 1);
  EXPECT_EQ(get("b"), 2);
}

TEST_F(FactCaches, AFileThatWasCutShortIsNotBelieved) {
  get("a");
  const Directory memos = state_.subdirectory("memo.v1").value();
  const std::string name = memos.entries().value().at(0).name;
  ASSERT_TRUE(memos.replace(name, memos.read(name).value().substr(0, 69)));
  EXPECT_EQ(get("a"), 2);
}

TEST_F(FactCaches, AFailureIsNotRemembered) {
  EXPECT_TRUE(
      FactCache(state_).get("topic", "a", [] { return Result<Strings>(fail("no")); }).empty());
  EXPECT_EQ(get("a"), 1);
}

TEST_F(FactCaches, TheStampOfAFileThatHasJustChangedNeverMatches) {
  EXPECT_NE(FactCache::stamp(state_.path()), FactCache::stamp(state_.path()));
  EXPECT_EQ(FactCache::stamp("/usr"), FactCache::stamp("/usr"));
}

}  // namespace
}  // namespace redoubt::store
