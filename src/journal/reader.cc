#include "journal/reader.h"

#include <unistd.h>

namespace redoubt::journal {

Result<JournalReader> JournalReader::open(const Directory& state, const std::string& id,
                                          off_t offset) {
  Fd file = TRY(state.open_regular(journal_path(id)));
  TRY(check(lseek(file.get(), offset, SEEK_SET), "cannot read ", state.path_of(journal_path(id))));
  return JournalReader(std::move(file));
}

Result<std::optional<std::string_view>> JournalReader::next() {
  constexpr size_t kBlock = 64 * kKiB;
  size_t feed = buffer_.find('\n', consumed_);
  while (feed == std::string::npos) {
    buffer_.erase(0, std::exchange(consumed_, 0));
    const size_t buffered = buffer_.size();
    if (buffered > kMaxRecordSize)
      return fail("the journal has a line that is too long for a record");
    buffer_.resize(buffered + kBlock);
    buffer_.resize(buffered + TRY(read_some(file_.get(), &buffer_[buffered], kBlock)));
    if (buffer_.size() == buffered) return std::nullopt;
    feed = buffer_.find('\n', buffered);
  }
  const std::string_view line = std::string_view(buffer_).substr(consumed_, feed - consumed_);
  consumed_ = feed + 1;
  if (!std::exchange(version_checked_, true)) {
    const int64_t version = JsonValue::parse(line).value_or(JsonValue())["version"].number();
    if (version != 0) TRY(check_format_version(version, kJournalVersion, "the journal"));
  }
  return line;
}

}  // namespace redoubt::journal
