#pragma once

#include <optional>

#include "base/json.h"

namespace redoubt::policy {

// Looks at one value of a parsed TOML file, and checks its type with errors that say where it was
// written. The tree and the file's name must outlive it.
class TomlView {
 public:
  TomlView(const JsonValue& value, std::string_view file) : value_(&value), file_(file) {}

  const JsonValue& value() const { return *value_; }
  const std::string& key() const { return value_->key(); }
  // "file:line"
  std::string place() const { return concat(file_, ":", value_->line()); }
  Failure error(std::string_view message, std::string fix) const;

  // Requires a table that has no other keys than these.
  Result<> expect_table(const Strings& keys) const;
  // Requires a table.
  Result<std::vector<TomlView>> members() const;
  std::optional<TomlView> find(std::string_view member) const;
  Result<TomlView> require(std::string_view member) const;
  // The elements of a list. Any other value stands for a list of one.
  std::vector<TomlView> elements() const;

  Result<std::string> text() const;
  Result<std::string> text_or_number() const;
  Result<bool> flag() const;

 private:
  std::vector<TomlView> items() const;
  Failure wrong_type(std::string_view wanted) const;

  const JsonValue* value_;
  std::string_view file_;
};

}  // namespace redoubt::policy
