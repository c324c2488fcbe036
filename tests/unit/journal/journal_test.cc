#include <fcntl.h>

#include <algorithm>
#include <thread>

#include <gtest/gtest.h>

#include "journal/head.h"
#include "journal/reader.h"
#include "journal/timeline.h"
#include "journal/verify.h"
#include "journal/writer.h"
#include "support/temporary_directory.h"

namespace redoubt::journal {
namespace {

class Journal : public testing::Test {
 protected:
  JournalWriter writer() const { return JournalWriter::open(state_, "id").value(); }

  void record_a_run() const {
    JournalWriter journal = writer();
    ASSERT_TRUE(journal.append("sandbox.start", JsonObject().number("version", kJournalVersion)));
    ASSERT_TRUE(journal.append("exec", JsonObject().texts("argv", {"make", "test"})));
    ASSERT_TRUE(journal.append("sandbox.end", JsonObject().number("exit", 0)));
    ASSERT_TRUE(journal.checkpoint());
  }

  Result<Verification> verify() const {
    return verify_journal(state_, "id", [] { return false; });
  }
  bool is_whole() const { return verify().value_or(Verification{.crashes = 1}).crashes == 0; }
  std::string finding() const { return verify() ? "" : verify().error().message; }

  std::string text() const { return state_.read(journal_path("id")).value(); }
  void overwrite(std::string_view bytes) const {
    ASSERT_TRUE(write_all(state_.open_file(journal_path("id"), O_WRONLY | O_TRUNC)->get(), bytes));
  }

  TemporaryDirectory state_;
};

TEST_F(Journal, AChangeToAnyByteIsFoundInItsRecord) {
  record_a_run();
  ASSERT_TRUE(is_whole());
  const std::string original = text();
  const Fd file = state_.open_file(journal_path("id"), O_WRONLY).value();
  for (size_t at = 0; at < original.size(); ++at) {
    const char changed = static_cast<char>(original[at] ^ 1);
    ASSERT_EQ(pwrite(file.get(), &changed, 1, at), 1);
    const auto number = 1 + std::ranges::count(original.substr(0, at), '\n');
    EXPECT_PRED2(has_text, finding(), concat("record ", number, " ")) << "byte " << at;
    ASSERT_EQ(pwrite(file.get(), &original[at], 1, at), 1);
  }
}

TEST_F(Journal, ACutAnywhereIsFoundAndIsNoCrash) {
  record_a_run();
  record_a_run();
  for (off_t size = static_cast<off_t>(text().size()) - 1; size >= 0; --size) {
    ASSERT_EQ(truncate(state_.path_of(journal_path("id")).c_str(), size), 0);
    EXPECT_PRED2(has_text, finding(), "cut off") << size << " bytes";
  }
}

TEST_F(Journal, RecordsThatAreWrittenTogetherAreChainedAndNoCrashAmongThemIsTampering) {
  ASSERT_TRUE(writer().append("sandbox.start", {}));
  const size_t before = text().size();
  const std::string head = state_.read(head_path("id")).value();
  const std::vector<JournalWriter::Entry> entries = {{"exec"}, {"exec"}, {"sandbox.end"}};
  ASSERT_TRUE(writer().append(entries));
  EXPECT_TRUE(is_whole());
  EXPECT_EQ(verify()->records, 4);

  const std::string whole = text();
  overwrite(whole.substr(0, whole.rfind('{')));
  EXPECT_PRED2(has_text, finding(), "cut off");
  ASSERT_TRUE(state_.replace(head_path("id"), head));
  for (size_t size = before; size <= whole.size(); size += 7) {
    overwrite(whole.substr(0, size));
    EXPECT_EQ(finding(), "") << size << " bytes";
  }
}

TEST_F(Journal, ACrashAtAnyByteOfARecordIsNoTampering) {
  ASSERT_TRUE(writer().append("sandbox.start", {}));
  const size_t before = text().size();
  const std::string head = state_.read(head_path("id")).value();
  ASSERT_TRUE(writer().append("exec", JsonObject().texts("argv", {"make"})));
  ASSERT_TRUE(state_.replace(head_path("id"), head));
  const std::string whole = text();
  for (size_t size = before; size <= whole.size(); ++size) {
    overwrite(whole.substr(0, size));
    EXPECT_EQ(verify().value_or(Verification()).crashes, 1) << size << " bytes: " << finding();
  }
  record_a_run();
  EXPECT_EQ(verify().value().crashed_after, 2);
}

TEST_F(Journal, AChangeToAnyByteOfTheHeadIsFound) {
  record_a_run();
  const std::string original = state_.read(head_path("id")).value();
  for (size_t at = 0; at < original.size(); ++at) {
    std::string changed = original;
    changed[at] ^= 0x40;
    ASSERT_TRUE(state_.replace(head_path("id"), changed));
    EXPECT_PRED2(has_text, finding(), "head") << "byte " << at;
  }
}

TEST_F(Journal, OneWithoutSealsCanBeContinuedButIsNotVouchedFor) {
  const SigningKey key = SigningKey::load_or_create(state_).value();
  for (const bool is_signed : {true, false}) {
    ASSERT_TRUE(state_.remove("heads"));
    writer();
    ChainHead head;
    std::string lines;
    const auto add = [&](const std::string& line) {
      head.advance(line);
      lines += line + "\n";
    };
    for (const char* type : {"sandbox.start", "sandbox.end"})
      add(format_record(head, "", type, {}));
    if (is_signed) add(format_checkpoint(head, "", "id", key));
    overwrite(lines);
    record_a_run();
    EXPECT_EQ(is_whole(), is_signed) << finding();
  }
}

TEST_F(Journal, AnotherKeyDoesNotVerifyIt) {
  record_a_run();
  ASSERT_TRUE(state_.replace("journal-key.v1", std::string(32, 'k')));
  EXPECT_FALSE(is_whole());
  ASSERT_TRUE(state_.replace("journal-key.v1", "short"));
  EXPECT_FALSE(JournalWriter::open(state_, "id"));
}

TEST_F(Journal, AWriterDropsTheHalfLineThatACrashLeft) {
  record_a_run();
  overwrite(text() + R"({"seq":5,"ti)");
  EXPECT_FALSE(is_whole());
  record_a_run();
  EXPECT_TRUE(is_whole());
}

TEST_F(Journal, AWriterDoesNotGoOnFromADamagedRecord) {
  record_a_run();
  overwrite(text() + "damaged\n");
  EXPECT_FALSE(writer().append("exec", {}));
}

TEST_F(Journal, SeveralWritersKeepOneChain) {
  ASSERT_TRUE(writer().append("sandbox.start", {}));
  const auto write_some = [this] {
    JournalWriter journal = writer();
    const JsonObject long_record = JsonObject().text("text", std::string(20 * kKiB, 'x'));
    for (int i = 0; i < 50; ++i) EXPECT_TRUE(journal.append("exec", long_record));
  };
  std::thread other(write_some);
  write_some();
  other.join();
  EXPECT_EQ(verify().value().records, 101);
}

TEST_F(Journal, AReaderWaitsForTheRestOfALine) {
  writer();
  overwrite("first\nsec");
  JournalReader reader = JournalReader::open(state_, "id").value();
  EXPECT_EQ(reader.next().value(), "first");
  EXPECT_FALSE(reader.next().value());
  overwrite("first\nsecond\n");
  EXPECT_EQ(reader.next().value(), "second");
}

TEST(Timeline, ARecordOfAnUnknownTypeIsShownWhole) {
  const auto record = JsonValue::parse(R"({"type":"later.kind","what":"\u001b"})");
  EXPECT_EQ(trim(timeline_entry(record.value())), R"({"type":"later.kind","what":"\u001b"})");
}

}  // namespace
}  // namespace redoubt::journal
