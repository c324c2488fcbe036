#include "journal/traffic/journal_value.h"

#include "base/json_parser.h"
#include "base/unicode.h"

namespace redoubt::journal {
namespace {

// JsonValue::parse takes 100 levels, and the record itself is one of them.
constexpr size_t kDeepestJournalValue = 99;

}  // namespace

std::string as_journal_value(std::string_view json) {
  if (json.empty()) return "null";
  // Valid JSON may have a line feed or a byte-order mark, but neither is printable.
  const bool is_safe = printable(json) == json && is_valid_json(json, kDeepestJournalValue);
  return is_safe ? std::string(json) : json_string(json);
}

}  // namespace redoubt::journal
