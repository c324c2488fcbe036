#pragma once

#include <sys/types.h>

#include <map>
#include <string>

#include "base/directory.h"

namespace redoubt::image {

// In a stored layer's directory.
constexpr const char* kOwnersName = "owners";

// What a layer says of an entry, and a stored tree does not keep.
struct Ownership {
  uint32_t uid = 0;
  uint32_t gid = 0;
  mode_t mode = 0;  // with its set-id bits, and without its type
  static void fields(auto& self, auto& visit) { visit(self.uid, self.gid, self.mode); }
  bool operator==(const Ownership&) const = default;
};

// By path in a layer's tree. An entry that is not listed is root's, with the mode that it has.
using OwnerList = std::map<std::string, Ownership>;

std::string format_owners(const OwnerList& owners);
// Of a stored layer.
Result<OwnerList> read_owners(const Directory& layer);

// The mode that an entry has in a stored tree: the user can read it, and it is not set-id.
mode_t stored_mode(mode_t mode, bool is_directory);

}  // namespace redoubt::image
