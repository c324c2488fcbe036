#include "journal/listing.h"

#include "base/unicode.h"

namespace redoubt::journal {

std::string JournalListing::add(std::string_view line) {
  if (!filter_.passes(line)) return {};
  // printable changes no line that redoubt wrote; it only guards against a tampered one.
  if (format_ == Format::kJson) return printable(line) + "\n";
  if (format_ == Format::kOtlp) {
    batch_.add(line);
    return batch_.size() < OtlpBatch::kUsualSize ? "" : batch_.take() + "\n";
  }
  const auto record = JsonValue::parse(line);
  if (!record) return "(a damaged record; see redoubt log --verify)\n";
  return filter_.passes_all() ? timeline_.add(*record) : timeline_entry(*record);
}

std::string JournalListing::flush(bool is_running) {
  if (batch_.size() > 0) return batch_.take() + "\n";
  return is_running ? "" : timeline_.finish();
}

}  // namespace redoubt::journal
