#pragma once

#include <memory>
#include <optional>

#include "base/directory.h"
#include "image/entry.h"
#include "image/owners.h"

namespace redoubt::image {

// In a stored layer's directory.
constexpr const char* kTreeName = "root";

// Directories read as overlayfs would merge them, without a mount. As with Directory, paths are
// relative and never pass through a link; image/rooted_path.h follows links. It is cheap to copy,
// and is for one thread at a time.
class LayerStack {
 public:
  // Each goes beneath those that were added before.
  Result<> add_stored(Directory layer);
  // A tree that has no list of owners. Its opaque directories count only in `subdirectory`.
  void add_tree(Directory tree);
  void add_stack(const LayerStack& lower);

  bool empty() const { return tiers_.empty(); }
  // Of its directories, the topmost first.
  Strings paths() const;

  Result<std::optional<FileStatus>> status(const std::string& relative) const;
  bool has(const std::string& relative) const;
  Result<std::string> link_target(const std::string& relative) const;
  Result<Fd> open_regular(const std::string& relative) const;
  Result<std::string> read(const std::string& relative, size_t limit = 16 * kMiB) const;

  // Empty where that is no directory.
  Result<LayerStack> subdirectory(const std::string& relative) const;
  // Sorted, without what is whited out.
  Result<Strings> names() const;
  // Likewise, and with what is whited out, but only of the directories that `other` lacks.
  Result<Strings> names_apart_from(const LayerStack& other) const;

  struct Found {
    LayerEntry entry;  // with the owner and mode that its layer gave it; never a hard link
    FileStatus status{};
    bool is_stored = false;  // if not, the owner is the one on the disk
  };
  Result<std::optional<Found>> find(const std::string& relative) const;

 private:
  struct StoredOwners;
  struct Tier {
    std::shared_ptr<const Directory> directory;
    std::shared_ptr<StoredOwners> owners;
    std::string prefix;  // of `directory`, in its layer
  };
  struct Located {
    const Tier* tier = nullptr;
    FileStatus status{};
  };

  Result<Located> locate(const std::string& relative) const;
  Result<const Directory*> holder_of(const std::string& relative) const;
  Result<LayerStack> child(const std::string& name) const;

  std::vector<Tier> tiers_;
};

// Whether an entry of a layer stands for a deletion.
bool is_whiteout(const FileStatus& status, bool is_stored);

}  // namespace redoubt::image
