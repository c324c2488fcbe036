#pragma once

#include <string>
#include <string_view>

// What a kept home never holds: the start-up files, settings and programs by which one run could
// leave a hook for the next. Paths are relative to the home directory. A reason is empty
// where there is none.
namespace redoubt::policy {

// For a path of `filesystem.keep`: whether it is, lies in or holds such a thing.
std::string why_never_named(std::string_view pattern);

// For a conversation's or memory's file that `pattern` keeps.
std::string why_never_saved(std::string_view path, std::string_view pattern);

// For a path within a cache: whether it is a place for a tool's own programs, not for packages.
bool is_never_cached(std::string_view path);

}  // namespace redoubt::policy
