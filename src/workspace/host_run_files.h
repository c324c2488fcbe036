#pragma once

#include <cstdint>
#include <string_view>

// Files that programs on the host act on, known by their paths alone. Case does not matter, as it
// does not on some filesystems. Each function gives a reason, or nothing.
namespace redoubt::workspace {

constexpr std::string_view kHookReason = "git hooks";

// The kinds of held file that a review treats apart from the others.
enum class HeldKind : uint8_t { kNone, kHook, kWorkflow, kAgentSettings, kDotFile, kOther };

// Those that run or take effect without the user doing anything but opening the project.
std::string_view why_held(std::string_view path);
HeldKind held_kind(std::string_view path);
// The start of a path, up to and including its outermost directory of installed dependencies, such
// as node_modules or .venv; or nothing. No dot-file is held there just for being one.
std::string_view dependency_tree_of(std::string_view path);
bool is_among_dependencies(std::string_view path);
// Those that run when the user builds or installs.
std::string_view why_noteworthy(std::string_view path);

}  // namespace redoubt::workspace
