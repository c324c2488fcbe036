#pragma once

#include <array>
#include <optional>
#include <unordered_set>

#include "image/entry.h"
#include "image/unpack/budget.h"

namespace redoubt::image {

// Lays one hostile layer over a tree. Links on the way to an entry are followed as they would be
// inside, by resolve_in_root; the kernel is never asked to follow one. Everything belongs to the
// user, and devices, FIFOs, set-id bits and extended attributes are left out.
class LayerWriter {
 public:
  LayerWriter(const Directory& root, UnpackBudget& budget) : root_(root), budget_(budget) {}
  LayerWriter(const LayerWriter&) = delete;
  LayerWriter& operator=(const LayerWriter&) = delete;
  ~LayerWriter() { leave(); }

  Result<> add(const LayerEntry& entry, const FileContent& content);

 private:
  // The directory that is being written in. Most entries go where the one before went.
  struct Place {
    std::string spelled;
    std::string path;  // without links
    Directory directory;
    std::array<timespec, 2> times{};
  };
  // Hashes, since paths may be long and many.
  using Paths = std::unordered_set<size_t>;

  Result<> enter(const std::string& spelled);
  void leave();
  Result<Directory> make_directories(const std::string& path);
  Result<> put(const std::string& name, const LayerEntry& entry, const FileContent& content);
  Result<> put_file(const std::string& name, const LayerEntry& entry, const FileContent& content);
  Result<> put_hard_link(const std::string& name, const std::string& target);
  Result<> white_out(const std::string& name);
  Result<> remove_lower(const Directory& parent, const std::string& path);

  const Directory& root_;
  UnpackBudget& budget_;
  Place place_;
  bool has_place_ = false;
  bool place_is_stale_ = false;
  Paths written_;  // by this layer, with the directories on the way
  Paths cleared_;  // directories that contain nothing of the lower layers any more
  Paths left_out_;
};

}  // namespace redoubt::image
