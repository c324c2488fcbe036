#pragma once

#include <functional>

#include "workspace/listing.h"

namespace redoubt::workspace {

struct FileOwner {
  uid_t uid = 0;
  gid_t gid = 0;
};

// Copies what a sandbox wrote, with its deletions, modes, times and hard links. Several layers
// become one, which shows and hides what they did together.
class TreeCopier {
 public:
  struct Source {
    Directory directory;
    FileOwner owner;  // whose files become the new owner's
    // By path: whether an entry is copied. Without it, all are.
    const std::function<bool(const std::string&)>* wants = nullptr;

    // Its owner is that of its top.
    static Result<Source> open(const std::string& path);
  };
  using Sources = std::vector<Source>;  // the topmost first

  struct Settings {
    FileOwner new_owner;
    bool has_any_owner = false;  // with --root: owners and set-id bits are kept
    // A free name on the copy's filesystem, for a directory that lasts as long as the copying.
    const Directory& scratch;
    std::string scratch_name;
    // By path: the directories whose other entries go to a layer just beneath the copy. An opaque
    // mark belongs in that layer, since here it would hide them.
    std::function<bool(const std::string&)> is_split{};
  };
  explicit TreeCopier(Settings settings) : settings_(std::move(settings)) {}

  // Fills an empty directory.
  Result<> copy_entries(const Sources& sources, const Directory& to);
  // Makes the directory too, with the topmost source's mode and times.
  Result<> copy_tree(const Sources& sources, const Directory& parent, const std::string& name);

  const Listing::Successors& successors() const { return successors_; }

 private:
  struct Place {
    std::string path;
    int depth = 0;
    bool is_covered = false;  // an opaque directory is at or above it
  };
  struct Found {
    const Source* source;
    FileStatus status;
  };

  Result<> copy_level(const Sources& sources, const Directory& to, const Place& place);
  Result<> copy_name(const Sources& sources, const Directory& to, const std::string& name,
                     const Place& place);
  Result<> copy_directory(const std::vector<Found>& found, const Directory& to,
                          const std::string& name, Place place);
  Result<> copy_leaf(const Directory& from, const Directory& to, const std::string& name,
                     const FileStatus& status) const;
  Result<> finish(const Directory& to, const std::string& name, const Found& original);

  Settings settings_;
  Listing::Successors successors_;
};

}  // namespace redoubt::workspace
