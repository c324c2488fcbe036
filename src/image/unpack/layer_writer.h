#pragma once

#include <array>
#include <optional>

#include "image/unpack/budget.h"
#include "image/unpack/layer_marks.h"
#include "image/unpack/lower_files.h"

namespace redoubt::image {

// Writes one hostile layer as a tree that will lie over the lower ones. Links on the way to an
// entry are followed as they would be inside, the lower layers' too; the kernel is never asked to
// follow one. Everything belongs to the user, and devices, FIFOs, set-id bits and extended
// attributes are left out.
class LayerWriter {
 public:
  LayerWriter(const Directory& root, LowerFiles lower, UnpackBudget& budget)
      : root_(root), lower_(std::move(lower)), budget_(budget) {}

  Result<> add(const LayerEntry& entry, const FileContent& content);
  LayerMarks finish();

 private:
  // The directory that is being written in. Most entries go where the one before went.
  struct Place {
    std::string spelled;
    std::string path;  // without links
    Directory directory;
    std::array<timespec, 2> times{};
  };

  Result<std::optional<LayerEntry>> find_lower(const std::string& path) const;
  Result<std::string> resolve(const std::string& spelled) const;
  Result<> enter(const std::string& spelled);
  void leave();
  Result<Directory> make_directories(const std::string& path);
  Result<> put(const std::string& name, const LayerEntry& entry, const FileContent& content);
  Result<> put_file(const std::string& name, const LayerEntry& entry, const FileContent& content);
  Result<> put_hard_link(const std::string& path, const std::string& target);
  Result<> copy_up(const std::string& path);
  Result<> clear_place(const std::string& name);
  void note_owner(const std::string& path, const LayerEntry& entry);
  Result<> white_out(const std::string& name);

  const Directory& root_;
  LowerFiles lower_;
  UnpackBudget& budget_;
  Place place_;
  bool has_place_ = false;
  bool place_is_stale_ = false;
  LayerMarks marks_;
  std::set<std::string> left_out_;
  std::set<std::string> copied_up_;  // lower files, which a whiteout still removes
};

}  // namespace redoubt::image
