#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"

// The paths of `filesystem.keep`. All are relative to the home directory.
namespace redoubt::policy {

class TomlView;

constexpr std::array<std::pair<const char*, KeptPath::Kind>, 3> kKeptKinds = {
    {{"conversations", KeptPath::Kind::kConversation},
     {"memory", KeptPath::Kind::kMemory},
     {"caches", KeptPath::Kind::kCache}}};

// Reads a table of lists by kind, or one list: that is memory, but for what lies in ~/.cache.
Result<std::vector<KeptPath>> read_kept_paths(const TomlView& value);
Strings kept_patterns(const std::vector<KeptPath>& paths, KeptPath::Kind kind);

// Whether the path is one that the pattern matches, or lies beneath one.
bool is_within_pattern(std::string_view path, std::string_view pattern);
// Whether the path is one that the pattern matches, or a directory above one.
bool leads_to_pattern(std::string_view path, std::string_view pattern);

// The entry that a path is kept by, or null. Memory wins over a conversation around or within it.
const KeptPath* find_kept_path(const std::vector<KeptPath>& paths, std::string_view path);

// A cache is stored separately, so it can neither contain nor lie within a path of another kind.
Result<> check_kept_paths(const std::vector<KeptPath>& paths);
// A conversation outlasts a discard, so only a ceiling's own conversations allow one.
bool ceiling_allows(const Policy& ceiling, const KeptPath& path);

}  // namespace redoubt::policy
