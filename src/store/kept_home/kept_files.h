#pragma once

#include "store/kept_home/home_listing.h"
#include "store/kept_home/kept_report.h"
#include "store/kept_home/project_home.h"

// Conversations and memory. A file has three versions: the project's stored one, the sandbox's own,
// and the base, which is what the sandbox was last given or last saved.
namespace redoubt::store {

// A stopped sandbox's side of them.
struct PrivateCopy {
  const KeptSelection& selection;
  const Directory& home;
  const Directory& base;
  // The base is a lower layer of the home, which then has only what the sandbox wrote.
  bool is_layered = false;
};

// Gives the sandbox the stored version of each file that it has not changed.
Result<> refresh_files(const PrivateCopy& copy, const ProjectHome& project);

// Copies into a layered home the files that it shows from its base, so that it needs that no more.
Result<> flatten_files(const PrivateCopy& copy);

// Stores the sandbox's conversations. Its memory, and its deletions, need `is_accepted`.
Result<> save_files(const PrivateCopy& copy, const ProjectHome& project, bool is_accepted,
                    KeptReport& report);

// The memory that the sandbox has written or removed, and that has not been stored.
Result<Strings> changed_memory(const PrivateCopy& copy);

}  // namespace redoubt::store
