#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace redoubt::policy {

// A TOML value that knows where it was written, so that every error can say so.
struct TomlValue {
  enum class Type : uint8_t { kText, kNumber, kFlag, kDate, kList, kTable };

  Type type = Type::kTable;
  std::string key;
  std::string place;   // "file:line"
  std::string scalar;  // the text, or the spelling of a number or flag
  std::vector<TomlValue> items;

  Failure error(std::string_view message, std::string fix) const;

  // Requires a table that has no other keys than these.
  Result<> expect_table(const Strings& keys) const;
  // The member of a table; null where it is absent.
  const TomlValue* find(std::string_view member) const;
  Result<const TomlValue*> require(std::string_view member) const;
  // The elements of a list. Any other value stands for a list of one.
  std::vector<const TomlValue*> elements() const;

  Result<std::string> text() const;
  Result<std::string> text_or_number() const;
  Result<bool> flag() const;
  Failure wrong_type(std::string_view wanted) const;
};

Result<TomlValue> parse_toml(std::string_view text, const std::string& file);

}  // namespace redoubt::policy
