#pragma once

#include <string>
#include <string_view>

// What a kept home never contains: the start-up files, settings and programs by which one run could
// leave a hook for the next. Paths are relative to the home directory. An empty reason means that
// the path may be kept.
namespace redoubt::policy {

// For a pattern of `filesystem.keep`: why it is refused, if it is, lies in or contains such a
// thing.
std::string why_never_named(std::string_view pattern);

// For a conversation's or memory's file that `pattern` keeps.
std::string why_never_saved(std::string_view path, std::string_view pattern);

// For a path within a cache: whether it is a place for a tool's own programs, not for packages.
bool is_never_cached(std::string_view path);

}  // namespace redoubt::policy
