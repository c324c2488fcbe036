#pragma once

#include "store/kept_home/kept_report.h"
#include "store/kept_home/project_home.h"

namespace redoubt::store {

// A project's package caches, as lower layers for the overlays of its sandboxes' homes. Neither a
// start nor an exit looks at the files that a run has left alone. In the kept home's caches/:
//   base/    all files, at their paths in the home
//   N/       what was added while a run had base/ mounted; the highest number is in force
//   size     about how many bytes they have
// A layer that a run has mounted is never changed.
class KeptCaches {
 public:
  static constexpr const char* kFolderName = "caches";

  static Result<KeptCaches> open(const ProjectHome& project);

  // Those of the paths at which there is something.
  Strings present(const Strings& paths) const;
  // As names in caches/, the topmost first.
  Strings layers() const;
  // Fills an empty layer with whiteouts over all caches but those at these paths.
  Result<> mask_all_but(const Strings& paths, const Directory& mask) const;
  // For a home without an overlay. False, with nothing copied, where that would be slow.
  Result<bool> copy_into(const Directory& home, const std::string& path) const;

  struct Addition {
    const Directory& home;
    bool is_layered = false;
    Strings paths;
    Strings shown;  // those that the sandbox was given: only these can it have emptied
    uint64_t most_bytes = 0;
  };
  // Takes in what a stopped sandbox has changed. A layered home has none of that afterwards.
  Result<> add(const Addition& addition, KeptReport& report);

  bool is_mounted() const { return !mounted_.empty(); }
  uint64_t estimated_bytes() const;
  Result<> set_estimated_bytes(uint64_t bytes) const;

 private:
  KeptCaches() = default;
  Result<> prepare_to_write();
  Result<> mask_within(const std::string& path, const Strings& paths, const Directory& mask) const;

  Directory top_;
  Directory base_;
  Directory recent_;  // closed where there is none
  uint64_t recent_number_ = 0;
  Strings mounted_;
};

// Whether a layered home has changed anything at one of these paths.
bool has_cache_changes(const Directory& home, const Strings& paths);

}  // namespace redoubt::store
