#pragma once

#include "workspace/worker/git/quarantine.h"

namespace redoubt::workspace {

// What git ignores and tracks in a directory of an image, by the image's own files: a sandbox can
// no more hide a change there than in a project. A confined git reads copies of those files. Where
// it cannot, nothing counts as ignored, and everything as tracked.
class ImageIgnores {
 public:
  // Paths below are from `directory`.
  ImageIgnores(const Tree& image, const std::string& directory, const Directory& scratch,
               const HostGit& git);

  PathSet ignored_among(const Strings& paths) const;
  PathSet tracked_among(const Strings& paths) const;

 private:
  // False where no rule bears on the paths.
  Result<bool> copy_rules(const Strings& paths, const Directory& to) const;

  const Tree& image_;
  const Directory& scratch_;
  const HostGit& git_;
  std::string work_tree_;  // the repository's top in the image, or else the directory
  std::string prefix_;     // the directory, from there
};

}  // namespace redoubt::workspace
