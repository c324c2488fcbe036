#include "journal/verify.h"

#include <gtest/gtest.h>

#include "base/crypto.h"
#include "journal/writer.h"
#include "support/error_text.h"
#include "support/temporary_directory.h"

namespace redoubt::journal {
namespace {

std::string text_of_lines(const Strings& lines) {
  return lines.empty() ? "" : join(lines, "\n") + "\n";
}

// Gives the lines the right numbers and hashes, as somebody without the key could.
std::string rechained(Strings lines) {
  std::string previous(64, '0');
  size_t number = 0;
  for (std::string& line : lines) {
    line = concat("{\"seq\":", ++number, line.substr(line.find(',')));
    line.replace(line.find(R"("prev":")") + 8, previous.size(), previous);
    previous = sha256_hex(line);
  }
  return text_of_lines(lines);
}

std::string backdated(const std::string& line) {
  return replace_all(line, R"("time":"2)", R"("time":"1)");
}

std::string unsealed(std::string line) {
  const size_t start = line.find(R"(,"seal":")");
  return line.erase(start, line.find('"', start + 9) + 1 - start);
}

TEST(Verify, NamesTheRecordOfEveryKindOfTampering) {
  const TemporaryDirectory state;
  {
    JournalWriter writer = JournalWriter::open(state, "id").value();
    for (const char* type : {"sandbox.start", "exec", "exec", "exec", "sandbox.end"})
      ASSERT_TRUE(writer.append(type, {}));
    ASSERT_TRUE(writer.checkpoint());
  }
  const auto finding_in = [&](const std::string& text) {
    EXPECT_TRUE(state.replace(journal_path("id"), text));
    return error_text(verify_journal(state, "id", [] { return false; }));
  };
  const std::string original = state.read(journal_path("id")).value();
  const Strings lines = split(original, '\n');
  ASSERT_EQ(rechained(lines), original);
  ASSERT_EQ(finding_in(original), "");

  // One name for each of the six records.
  const std::string& a = lines.at(0);
  const std::string& b = lines.at(1);
  const std::string& c = lines.at(2);
  const std::string& d = lines.at(3);
  const std::string& e = lines.at(4);
  const std::string& f = lines.at(5);
  const std::string added = rechained({a, b, c, d, e, f, c});
  const std::pair<std::string, const char*> cases[] = {
      {text_of_lines({a, b, backdated(c), d, e, f}), "record 3 was changed"},
      {text_of_lines({a, b, c, d, e, backdated(f)}), "signature in record 6"},
      {text_of_lines({a, b, d, e, f}), "record 3 is missing"},
      {text_of_lines({a, b, d, c, e, f}), "record 3"},
      {text_of_lines({b, c, d, e, f}), "record 1 is missing"},
      {text_of_lines({a, b, c}), "record 4 is missing: the end was cut off"},
      {text_of_lines({a, b, c, d, e}) + f.substr(0, 40), "record 6 is missing"},
      {text_of_lines({a, b, concat('\0', "\u00ff"), c, d, e, f}), "record 3 is not JSON"},
      {rechained({a, b, d, e, f}), "record 3 was changed"},
      {rechained({unsealed(a), unsealed(b), unsealed(c), unsealed(d), unsealed(e)}),
       "record 6 is missing"},
      {added, "record 7 was added"},
      {added.substr(0, added.size() - 1), "record 7 was added"},
      {text_of_lines({a, b, c, d, e, f, f}), "record 7 was added"},
      {"", "record 1 is missing"}};
  for (const auto& [text, finding] : cases)
    EXPECT_PRED2(has_text, finding_in(text), finding) << text;
}

}  // namespace
}  // namespace redoubt::journal
