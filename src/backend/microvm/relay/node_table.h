#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "base/file.h"

namespace redoubt::backend {

// The FUSE node ids by which a guest knows files. An id stands for a name in a directory and keeps
// nothing open, so the layer beneath can be changed just as it can under a container.
class NodeTable {
 public:
  static constexpr uint64_t kRoot = 1;
  static constexpr size_t kMaxNames = size_t{2} << 20;

  struct Place {
    uint64_t directory = 0;
    std::string name;
    auto operator<=>(const Place&) const = default;
  };

  // Increments the lookup count of the node at a place. A file whose type has changed gets a new
  // id, and so does a name that is no longer a hard link to the node's other names.
  Result<uint64_t> use(const Place& place, const FileStatus& status);
  // For a hard link that has just been made.
  void add_name(uint64_t node, const Place& place, const FileStatus& status);
  void forget(uint64_t node, uint64_t uses);
  // Fails with ESTALE where the node has lost its names.
  Result<std::string> path_of(uint64_t node) const;

  bool has(uint64_t node) const { return nodes_.contains(node); }
  // The node that has this name and no other, or 0.
  uint64_t named_only(const Place& place) const;

  void remove(const Place& place);
  void exchange(const Place& first, const Place& second);

 private:
  struct Node {
    std::vector<const Place*> places;  // keys of names_
    mode_t type = 0;
    ino_t inode = 0;  // of hard links
    uint64_t uses = 0;
  };

  bool is_full() const { return nodes_.size() >= kMaxNames || names_.size() >= kMaxNames; }
  uint64_t take(const Place& place);
  void put(const Place& place, uint64_t node);

  std::map<Place, uint64_t> names_;
  std::unordered_map<uint64_t, Node> nodes_;
  uint64_t last_ = kRoot;
};

}  // namespace redoubt::backend
