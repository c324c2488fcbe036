#pragma once

#include <string_view>

// What git itself puts in a git directory. Paths are relative to that directory.
namespace redoubt::workspace {

// Of an entry at its top.
bool is_gits_own_name(std::string_view name);
// Objects, refs, logs and the like: files that git neither runs nor takes settings from.
bool is_git_bookkeeping(std::string_view path);

}  // namespace redoubt::workspace
