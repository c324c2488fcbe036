#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace redoubt::rootfs {

struct ImageAccount {
  std::string name;  // the number, where it has no entry
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::vector<uint32_t> groups;  // with `gid`
  std::string home;              // empty where it has no entry
  bool is_listed = false;        // it is root or has an entry, and `gid` is its own group
};

// Finds NAME|UID[:GROUP|GID] in the text of an image's /etc/passwd and /etc/group, as Docker does
// for USER: a number needs no entry, and a group that is named is the only one. Empty is root.
Result<ImageAccount> find_account(std::string_view user, std::string_view passwd,
                                  std::string_view group);

}  // namespace redoubt::rootfs
