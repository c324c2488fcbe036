#include "store/read_ledger.h"

#include <array>
#include <thread>

#include <gtest/gtest.h>

#include "support/temporary_directory.h"

namespace redoubt::store {
namespace {

class ReadLedgers : public testing::Test {
 protected:
  Directory sandbox(const std::string& name) const {
    return Directory::open(top_.path_of("")).value().make_subdirectory(name).value();
  }
  // Starts a run that spends 10 bytes, and returns all that its budget has paid by then.
  uint64_t run(const std::string& name, const std::string& shared = {}) const {
    EXPECT_TRUE(ReadLedger::begin_run(sandbox(name), shared));
    ReadLedger ledger = ReadLedger::open(sandbox(name)).value();
    EXPECT_TRUE(ledger.charge({.url_size = 8}, kKiB));
    return ledger.account().spent_bytes();
  }
  void fork(const std::string& original, const std::string& name) const {
    EXPECT_TRUE(ReadLedger::share_with_fork(sandbox(original), sandbox(name)));
  }

  TemporaryDirectory top_;
};

TEST_F(ReadLedgers, ForksShareTheirOriginalsAndANewRunHasItsOwn) {
  EXPECT_EQ(run("a"), 10U);
  fork("a", "b");
  fork("b", "c");
  EXPECT_EQ(run("a"), 10U);
  EXPECT_EQ(run("c"), 20U);
  EXPECT_EQ(run("b"), 30U);
  EXPECT_EQ(run("b"), 10U);
}

TEST_F(ReadLedgers, RunsThatNameOneFileShareItWithTheirForks) {
  const std::string file = top_.path_of("build");
  EXPECT_EQ(run("step1", file), 10U);
  EXPECT_EQ(run("step2", file), 20U);
  fork("step2", "fork");
  EXPECT_EQ(run("fork"), 30U);
}

TEST_F(ReadLedgers, SupervisorsSideBySideCannotOverspend) {
  std::array<uint64_t, 4> paid{};
  {
    std::vector<std::jthread> supervisors;
    supervisors.reserve(paid.size());
    for (uint64_t& bits : paid) {
      supervisors.emplace_back([&bits, ledger = ReadLedger::open(sandbox("a")).value()]() mutable {
        while (const auto price = ledger.charge({.url_size = 2}, kMiB)) bits += *price;
      });
    }
  }
  EXPECT_EQ(paid[0] + paid[1] + paid[2] + paid[3], 8 * kMiB);
}

}  // namespace
}  // namespace redoubt::store
