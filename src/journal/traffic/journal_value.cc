#include "journal/traffic/journal_value.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/json_nesting.h"
#include "base/unicode.h"

namespace redoubt::journal {
namespace {

// JsonValue::parse takes 100 levels, and the record itself is one of them.
constexpr size_t kDeepestJournalValue = 99;

bool is_shallow_enough(std::string_view json) {
  JsonNesting nesting;
  return std::ranges::all_of(json, [&](char byte) {
    nesting.take(byte);
    return nesting.depth() <= kDeepestJournalValue;
  });
}

}  // namespace

std::string as_journal_value(std::string_view json) {
  if (json.empty()) return "null";
  // accept() checks the syntax and builds nothing. It would let a line feed or a byte-order mark
  // pass, and stop at a NUL, but none of those is printable.
  const bool is_safe =
      printable(json) == json && is_shallow_enough(json) && nlohmann::json::accept(json);
  return is_safe ? std::string(json) : json_string(json);
}

}  // namespace redoubt::journal
