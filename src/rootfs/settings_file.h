#pragma once

#include <cstdint>

#include "base/result.h"

// A program's settings in JSON or TOML. The end of the file's name says which.
namespace redoubt::rootfs {

// What the two formats have in common.
struct Setting {
  enum class Type : uint8_t { kText, kPlain, kList, kTable };

  Type type = Type::kPlain;
  std::string key;
  std::string value;  // the text, or the spelling of a number or flag
  std::vector<Setting> items;

  bool exists() const { return type != Type::kPlain || !value.empty(); }
  // A table's member. One that is absent is empty, and has no members.
  const Setting& operator[](std::string_view member) const;
  // Likewise, but one that is absent is added, as a table.
  Setting& table(std::string_view member);
  void set(std::string_view member, Setting setting);
  void set_text(std::string_view member, std::string text);
  void set_flag(std::string_view member, bool flag);
  void erase(std::string_view member);
};

bool is_settings_file(std::string_view path);
Result<Setting> parse_settings(const std::string& path, std::string_view content);
std::string format_settings(std::string_view path, const Setting& settings);

// Tables are merged member by member. Anything else is replaced.
void merge_settings(Setting& settings, const Setting& stronger);

}  // namespace redoubt::rootfs
