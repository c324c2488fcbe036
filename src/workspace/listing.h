#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/entry.h"

namespace redoubt::workspace {

// Which paths a tree had at one moment. It is made without examining any file, and is searched on
// disk, so that neither starting nor reviewing costs much in a large project.
class Listing {
 public:
  struct Item {
    bool is_directory = false;
    uint64_t number = 0;  // a directory's mode, or else the inode
  };

  class Builder {
   public:
    void add(std::string_view path, Item item);
    std::string finish(int64_t time_ns);

   private:
    std::vector<std::pair<uint64_t, uint64_t>> rows_;
  };

  static Result<Listing> open(const Directory& store, const std::string& name);

  std::optional<Item> find(std::string_view path) const;
  // Whether the tree has at this path the very thing that was listed, untouched since.
  bool is_intact(const Directory& tree, const std::string& path, const Entry& now) const;

  // For each inode of the listed tree: that of its copy, and when the original last changed.
  using Successors = std::map<uint64_t, std::pair<uint64_t, int64_t>>;
  // The listing of a copy of the tree, in which the same files count as untouched.
  std::string for_copy(const Successors& successors, int64_t time_ns) const;

 private:
  Fd file_;
  uint64_t rows_ = 0;
  int64_t time_ns_ = 0;
};

}  // namespace redoubt::workspace
