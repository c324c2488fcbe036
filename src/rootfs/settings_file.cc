#include "rootfs/settings_file.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/json_parser.h"
#include "base/relaxed_json.h"
#include "policy/toml_document.h"

namespace redoubt::rootfs {
namespace {

void drop_dates(JsonValue& toml) {
  std::erase_if(toml.mutable_items(),
                [](const JsonValue& item) { return item.type() == JsonValue::Type::kNull; });
  for (JsonValue& item : toml.mutable_items()) drop_dates(item);
}

std::string as_inline_toml(const JsonValue& value) {
  if (!value.is_array() && !value.is_object()) return value.str();
  Strings items;
  for (const JsonValue& item : value.items()) {
    items.push_back(
        concat(value.is_object() ? json_string(item.key()) + " = " : "", as_inline_toml(item)));
  }
  return value.is_object() ? concat("{", join(items, ","), "}") : json_array(items);
}

// With a heading for each table, since a table on one line cannot be added to.
std::string as_toml(const JsonValue& table, const std::string& heading) {
  std::string values = heading.empty() ? "" : concat("\n[", heading, "]\n");
  std::string tables;
  for (const JsonValue& member : table.items()) {
    const std::string key = json_string(member.key());
    if (member.is_object()) {
      tables += as_toml(member, heading.empty() ? key : concat(heading, ".", key));
    } else {
      values += concat(key, " = ", as_inline_toml(member), "\n");
    }
  }
  return values + tables;
}

}  // namespace

bool is_settings_file(std::string_view path) {
  return path.ends_with(".toml") || path.ends_with(".json") || path.ends_with(".jsonc");
}

Result<JsonValue> parse_settings(const std::string& path, std::string_view content,
                                 const SettingsFilter& keeps) {
  if (path.ends_with(".toml")) {
    JsonValue toml = TRY(policy::parse_toml(content, path));
    drop_dates(toml);
    return toml;
  }
  // A comment may contain any bytes, so invalid UTF-8 is reported only if the file does not parse.
  const std::string text = TRY(decode_text(content, path, InvalidUtf8::kKeep));
  // Callers bound the size. A data file that failed to parse would be copied with its credentials.
  Result<JsonValue> json =
      parse_json(strict_json(text), {.max_values = text.size() + 1, .keeps = keeps});
  if (!json) TRY(decode_text(text, path));
  return json;
}

std::string format_settings(std::string_view path, const JsonValue& settings) {
  return path.ends_with(".toml") ? as_toml(settings, "") : settings.str() + "\n";
}

void merge_settings(JsonValue& settings, const JsonValue& stronger) {
  if (!settings.is_object() || !stronger.is_object()) {
    settings = stronger;
    return;
  }
  for (const JsonValue& member : stronger.items()) {
    if (JsonValue* same = settings.find(member.key())) {
      merge_settings(*same, member);
    } else {
      settings.mutable_items().push_back(member);
    }
  }
}

}  // namespace redoubt::rootfs
