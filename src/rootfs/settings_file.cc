#include "rootfs/settings_file.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "base/relaxed_json.h"
#include "policy/toml_document.h"

namespace redoubt::rootfs {
namespace {

using enum Setting::Type;

Setting setting_of(const JsonValue& json) {
  using Type = JsonValue::Type;
  if (json.type() == Type::kText) return {kText, json.key(), json.text()};
  if (json.type() != Type::kArray && json.type() != Type::kObject) {
    return {kPlain, json.key(), json.str()};
  }
  Setting setting{json.type() == Type::kArray ? kList : kTable, json.key()};
  for (const JsonValue& item : json.items()) setting.items.push_back(setting_of(item));
  return setting;
}

Setting setting_of(const policy::TomlValue& toml) {
  using Type = policy::TomlValue::Type;
  if (toml.type != Type::kList && toml.type != Type::kTable) {
    return {toml.type == Type::kText ? kText : kPlain, toml.key, toml.scalar};
  }
  Setting setting{toml.type == Type::kList ? kList : kTable, toml.key};
  for (const policy::TomlValue& item : toml.items) {
    if (item.type != Type::kDate) setting.items.push_back(setting_of(item));
  }
  return setting;
}

// JSON where `equals` is ":", and a TOML value where it is " = ".
std::string on_one_line(const Setting& setting, std::string_view equals) {
  if (setting.type == kText) return json_string(setting.value);
  if (setting.type == kPlain) return setting.value;
  Strings items;
  for (const Setting& item : setting.items) {
    items.push_back(concat(setting.type == kTable ? concat(json_string(item.key), equals) : "",
                           on_one_line(item, equals)));
  }
  return setting.type == kTable ? concat("{", join(items, ","), "}") : json_array(items);
}

// With a heading for each table, since a table on one line cannot be added to.
std::string as_toml(const Setting& table, const std::string& heading) {
  std::string values = heading.empty() ? "" : concat("\n[", heading, "]\n");
  std::string tables;
  for (const Setting& member : table.items) {
    const std::string key = json_string(member.key);
    if (member.type == kTable) {
      tables += as_toml(member, heading.empty() ? key : concat(heading, ".", key));
    } else {
      values += concat(key, " = ", on_one_line(member, " = "), "\n");
    }
  }
  return values + tables;
}

}  // namespace

const Setting& Setting::operator[](std::string_view member) const {
  static const Setting kAbsent;
  // Of a repeated key, JSON's readers take the last.
  const auto found = std::ranges::find(items.rbegin(), items.rend(), member, &Setting::key);
  return type == kTable && found != items.rend() ? *found : kAbsent;
}

Setting& Setting::table(std::string_view member) {
  if ((*this)[member].type != kTable) set(member, {kTable});
  return *std::ranges::find(items.rbegin(), items.rend(), member, &Setting::key);
}

void Setting::set(std::string_view member, Setting setting) {
  type = kTable;
  erase(member);
  setting.key = member;
  items.push_back(std::move(setting));
}

void Setting::set_text(std::string_view member, std::string text) {
  set(member, {.type = kText, .value = std::move(text)});
}

void Setting::set_flag(std::string_view member, bool flag) {
  set(member, {.value = flag ? "true" : "false"});
}

void Setting::erase(std::string_view member) {
  std::erase_if(items, [&](const Setting& item) { return item.key == member; });
}

bool is_settings_file(std::string_view path) {
  return path.ends_with(".toml") || path.ends_with(".json") || path.ends_with(".jsonc");
}

Result<Setting> parse_settings(const std::string& path, std::string_view content) {
  if (path.ends_with(".toml")) return setting_of(TRY(policy::parse_toml(content, path)));
  // A comment may have any bytes, so they are blamed only where the rest does not parse.
  const std::string text = TRY(decode_text(content, path, InvalidUtf8::kKeep));
  const Result<JsonValue> json = JsonValue::parse(strict_json(text));
  if (json) return setting_of(*json);
  TRY(decode_text(text, path));
  return Failure(json.error());
}

std::string format_settings(std::string_view path, const Setting& settings) {
  return path.ends_with(".toml") ? as_toml(settings, "") : on_one_line(settings, ":") + "\n";
}

void merge_settings(Setting& settings, const Setting& stronger) {
  if (settings.type != kTable || stronger.type != kTable) {
    settings = stronger;
    return;
  }
  for (const Setting& member : stronger.items) {
    const auto same = std::ranges::find(settings.items, member.key, &Setting::key);
    if (same == settings.items.end()) {
      settings.items.push_back(member);
    } else {
      merge_settings(*same, member);
    }
  }
}

}  // namespace redoubt::rootfs
