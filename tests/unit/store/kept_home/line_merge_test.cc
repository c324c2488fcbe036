#include "store/kept_home/line_merge.h"

#include <gtest/gtest.h>

namespace redoubt::store {
namespace {

TEST(LineMerge, WhatBothAppendedIsKeptWithTheStoredSideFirst) {
  EXPECT_EQ(merge_lines("a\n", "a\nb\nc\n", "a\nd\n"), "a\nb\nc\nd\n");
  EXPECT_EQ(merge_lines("", "b\n", "d\n"), "b\nd\n");
}

TEST(LineMerge, AForksCommonPartAndARepeatedMergeAddNothing) {
  EXPECT_EQ(merge_lines("a\n", "a\nb\nc\n", "a\nb\nd\n"), "a\nb\nc\nd\n");
  EXPECT_EQ(merge_lines("a\n", "a\nb\n\nd\n", "a\n\nd\n"), "a\nb\n\nd\n");
}

TEST(LineMerge, EditsStayInTheirPlaces) {
  EXPECT_EQ(merge_lines("# A\n1\n# B\n2\n", "# A\n1\n# B\n2\n3\n", "# A\none\n# B\n2\n"),
            "# A\none\n# B\n2\n3\n");
  EXPECT_EQ(merge_lines("a\nb\n", "a\nmine\n", "a\nyours\n"), "a\nmine\nyours\n");
  EXPECT_EQ(merge_lines("a\nb\nc\n", "b\nc\n", "a\nb\n"), "b\n");
}

TEST(LineMerge, NothingIsJoinedToHalfALine) {
  EXPECT_EQ(merge_lines("a", "a\n{\"cut", "a\nb\n"), "a\n{\"cut\nb\n");
}

TEST(LineMerge, BinaryDataIsNotMerged) {
  EXPECT_FALSE(merge_lines("", std::string("a\0", 2), "b\n"));
  EXPECT_TRUE(is_line_file("a/B.JSONL") && is_line_file(".bash_history"));
  EXPECT_FALSE(is_line_file("a.json"));
}

}  // namespace
}  // namespace redoubt::store
