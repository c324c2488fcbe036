#pragma once

#include <functional>

#include "image/layer_stack.h"

namespace redoubt::image {

struct TreeCopy {
  // The copy lies over this: it has only what differs, and whiteouts for what is gone.
  LayerStack base;
  // Files are hard links to the stored ones.
  bool links = false;
  // If set, a path for which it is false is left out, with all that is beneath it.
  std::function<bool(const std::string& path)> takes;
  // If set, gives an entry's owner and mode on the disk, or nothing to leave a file out.
  std::function<std::optional<Ownership>(const LayerStack::Found& found)> on_disk;
  // If set, is asked before each entry is made, and again before a file's content is copied.
  std::function<Result<>()> before_entry;
  std::function<Result<>(const FileStatus& file)> before_content;
};

// Fills an empty directory with what a stack shows. Gives the copy's list of owners.
Result<OwnerList> copy_stack(const LayerStack& stack, const Directory& into, const TreeCopy& how);

// The names at which two directories may differ, sorted.
Result<Strings> differing_names(const LayerStack& left, const LayerStack& right);

// The directory keeps its times.
Result<> put_whiteout(const Directory& directory, const std::string& name);

}  // namespace redoubt::image
