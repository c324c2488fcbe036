#include "journal/traffic/spool.h"

#include <gtest/gtest.h>

#include "ipc/gateway_messages.h"
#include "ipc/gateway_records.h"
#include "journal/reader.h"
#include "journal/traffic/spool_recovery.h"
#include "journal/writer.h"
#include "support/temporary_directory.h"

namespace redoubt::journal {
namespace {

std::string request_to(const std::string& path) {
  return ipc::encode(gateway_protocol::FlowJudged{
      .host = "api.test", .port = 443, .method = "GET", .target = path, .id = 1});
}

class SpoolTest : public testing::Test {
 protected:
  SpoolTest() {
    JournalWriter journal = JournalWriter::open(state_, "ab").value();
    EXPECT_TRUE(journal.append("sandbox.start", JsonObject().number("version", kJournalVersion)));
  }

  void write(const std::string& bytes) { EXPECT_TRUE(write_all(gateway_.get(), bytes)); }
  size_t read() {
    size_t count = 0;
    EXPECT_TRUE(spool_->read([&](const std::vector<ipc::Frame>& frames) {
      count += frames.size();
      return Result<>();
    }));
    return count;
  }
  // Each recovered record's type and path.
  Strings crash_and_recover() {
    gateway_.close();
    spool_.reset();
    collect_spools(state_);
    Strings found;
    JournalReader reader = JournalReader::open(state_, "ab").value();
    while (const auto line = reader.next().value()) {
      const JsonValue record = JsonValue::parse(*line).value();
      if (record["recovered"].flag())
        found.push_back(record["type"].text() + record["path"].text());
    }
    return found;
  }

  TemporaryDirectory state_;
  std::optional<Spool> spool_ = Spool::create(state_, "ab").value();
  Fd gateway_ = spool_->take_writing_end();
};

TEST_F(SpoolTest, RecoveryTakesWhatWasNotReadOnceAndDropsATornRecord) {
  const std::string second = request_to("/second");
  write(request_to("/read") + second.substr(0, 20));
  EXPECT_EQ(read(), 1);
  write(second.substr(20) + request_to("/torn").substr(0, 30));
  EXPECT_EQ(crash_and_recover(), Strings{"net.request/second"});
  EXPECT_EQ(crash_and_recover(), Strings{"net.request/second"});
  EXPECT_TRUE(Spool::ids(state_).empty());
}

TEST_F(SpoolTest, OnlyTheGatewaysOwnRecordsAreAccepted) {
  write(request_to("/a") + ipc::encode(gateway_protocol::Approval{}) + request_to("/b"));
  EXPECT_EQ(crash_and_recover(), (Strings{"net.request/a", "gateway.failure"}));
}

TEST_F(SpoolTest, OneRecordCannotStandForVeryMany) {
  write(ipc::encode(gateway_protocol::FlowJudged{
      .id = 1,
      .tool_calls = std::vector<net::ToolCall>(net::kMaxToolCalls + 1, {.name = "tool"})}));
  EXPECT_EQ(crash_and_recover(), Strings{"gateway.failure"});
}

TEST_F(SpoolTest, OneThatHasNotBeenRecoveredIsNotReplaced) {
  write(request_to("/a"));
  EXPECT_FALSE(Spool::create(state_, "ab"));
  EXPECT_EQ(crash_and_recover(), Strings{"net.request/a"});
  EXPECT_TRUE(Spool::create(state_, "ab"));
}

TEST_F(SpoolTest, ALiveOneIsLeftAlone) {
  write(request_to("/a"));
  EXPECT_EQ(read(), 1);
  collect_spools(state_);
  EXPECT_EQ(Spool::ids(state_), Strings{"ab"});
}

TEST_F(SpoolTest, WhatHasBeenReadGivesItsSpaceBack) {
  constexpr int kRecords = 1000;
  for (int i = 0; i < kRecords; ++i) write(request_to("/" + std::string(4 * kKiB, 'a')));
  const auto blocks = [&] { return file_status(gateway_.get())->st_blocks; };
  const auto before = blocks();
  EXPECT_EQ(read(), kRecords);
  EXPECT_LT(blocks(), before / 4);
  write(request_to("/last"));
  EXPECT_EQ(crash_and_recover(), Strings{"net.request/last"});
}

}  // namespace
}  // namespace redoubt::journal
