#pragma once

#include "base/directory.h"

// A frozen copy is an overlayfs lower layer that forks share. It never changes, and its owner can
// read all of it. A fork has a list of them for each of its trees.
namespace redoubt::workspace {

// In the state directory: the frozen copies, by id.
constexpr const char* kFrozenCopiesName = "frozen.v1";
// In a sandbox's directory: its lists. Those of the project and its git directory have these names.
constexpr const char* kFrozenListsName = "frozen";
constexpr const char* kProjectListName = "workspace";
constexpr const char* kGitListName = "git";
// After a list's name, that of what the sandbox remembers of the tree from its last fork.
constexpr const char* kLastForkSuffix = ".last";

// The ids in one list, the topmost first. None where the sandbox has no such list.
Result<Strings> frozen_ids(const Directory& sandbox, const std::string& list);
// Likewise, as absolute paths. It fails where one is missing.
Result<Strings> frozen_layers(const Directory& sandbox, const std::string& list);
Result<> set_frozen_ids(const Directory& sandbox, const std::string& list, const Strings& ids);

// Those beneath the upper directory in the store of a project, or of its git directory.
Result<Strings> frozen_layers_of_store(const std::string& store);
// Whether its upper directory has a frozen copy that a further fork could share.
bool has_been_frozen(const Directory& store);
Result<> forget_frozen_layers_of_store(const Directory& store);

// The ids in a list's text, or none if any is malformed.
Strings parse_frozen_ids(std::string_view text);

}  // namespace redoubt::workspace
