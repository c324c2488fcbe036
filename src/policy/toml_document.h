#pragma once

#include "base/json.h"

namespace redoubt::policy {

// TOML has no null, so a null in the tree stands for a date or a time, which nothing here reads.
// The elements of a list have the list's key. `file` is for the error.
Result<JsonValue> parse_toml(std::string_view text, const std::string& file);

}  // namespace redoubt::policy
