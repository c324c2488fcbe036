#pragma once

#include <string_view>

#include "base/text.h"

// Tools find their settings, plug-ins and hooks under names that begin with a dot, and there is a
// new tool every week. So the list is of the dot-files that are harmless, and the rest are held.
namespace redoubt::workspace {

// Whether a path, given as its parts in lower case, has a dot-name that is not on the list.
bool has_unknown_dot_name(const Strings& parts);

// `names` are patterns with a space between them.
bool matches_any_name(std::string_view names, std::string_view name);

}  // namespace redoubt::workspace
