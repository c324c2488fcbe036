#include "backend/container/limit_files.h"

#include <gtest/gtest.h>

#include "base/file.h"

namespace redoubt::backend {
namespace {

TEST(LimitFiles, MeminfoKeepsItsLinesAndLengthAndNoneOfTheHostsSizes) {
  const std::string host =
      "MemTotal: 9999999 kB\nMemAvailable: 8888888 kB\nSwapTotal: 7777777 kB\n"
      "HugePages_Total: 6\nHugepagesize: 2048 kB\n";
  const auto text = [&](uint64_t used) { return memory_usage_files(host, 8 * kMiB, used)[0].text; };
  EXPECT_EQ(replace_all(text(kMiB), " ", ""),
            "MemTotal:8192kB\nMemAvailable:7168kB\nSwapTotal:0kB\nHugePages_Total:0\n"
            "Hugepagesize:2048kB\n");
  EXPECT_PRED2(has_text, replace_all(text(9 * kMiB), " ", ""), "MemAvailable:0kB");
  EXPECT_EQ(text(9 * kMiB).size(), text(0).size());
}

TEST(LimitFiles, OtherCpusLookOffline) {
  EXPECT_EQ(stat_file("cpu  111 222\ncpu0 1 2\ncpu1 10 20\ncpu10 100 200\nbtime 5\n", {0, 10}).text,
            "cpu  101 202\ncpu0 1 2\ncpu10 100 200\nbtime 5\n");
  EXPECT_EQ(cpuinfo_file("processor\t: 0\nid: a\n\nprocessor\t: 1\nid: b\n\nModel: c\n", {0}).text,
            "processor\t: 0\nid: a\n\nModel: c\n");
  EXPECT_EQ(online_cpus_file({0, 10}).text, "0,10\n");
}

}  // namespace
}  // namespace redoubt::backend
