#pragma once

#include "store/sandbox_trees.h"
#include "workspace/version.h"

// The frozen copies in the state directory. One stays while a fork's list has it, or while the
// sandbox that it was made from remembers it for its next fork.
namespace redoubt::store {

// What a sandbox remembers of one tree from its last fork.
struct LastFork {
  std::string stamp;
  Strings ids;  // the list that the fork got
  // What the frozen copies lack, and each fork gets a copy of.
  workspace::PathSet unshared;

  // Empty where there is none, or where it is damaged.
  static LastFork load(const Directory& sandbox, const SandboxTree& tree);
  Result<> save(const Directory& sandbox, const SandboxTree& tree) const;
};

// The files of a sandbox's directory that name frozen copies.
Strings frozen_list_files();

// Before a sandbox is removed. Forking does not wait for the disk, so until this a power cut could
// empty the frozen copies that were made of its files.
Result<> flush_copies_of(const Directory& sandbox);

// Their directory. While it is open, none is removed, not even one that no list has yet.
Result<Directory> use_frozen_copies(const Directory& state);

struct FrozenUsage {
  size_t removed = 0;
  size_t kept = 0;
  uint64_t bytes_kept = 0;
};
// Removes those that no sandbox has or remembers, unless a fork is being made.
Result<> sweep_frozen_copies(const Directory& state);
// Likewise, and those that are only remembered and have been of no use for this long.
Result<FrozenUsage> prune_frozen_copies(const Directory& state, int64_t grace_ms);

}  // namespace redoubt::store
