#pragma once

#include <functional>

#include "base/json.h"

// A program's settings in JSON or TOML. The end of the file's name says which.
namespace redoubt::rootfs {

bool is_settings_file(std::string_view path);
// Of JSON, only what `keeps` accepts is read: see JsonOptions.
using SettingsFilter = std::function<bool(const Strings& path)>;
Result<JsonValue> parse_settings(const std::string& path, std::string_view content,
                                 const SettingsFilter& keeps = {});
std::string format_settings(std::string_view path, const JsonValue& settings);

// Tables are merged member by member. Anything else is replaced.
void merge_settings(JsonValue& settings, const JsonValue& stronger);

}  // namespace redoubt::rootfs
