#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.h"

// The ids of a --root sandbox. See owner_access.h for reaching the files that they own.
namespace redoubt::confine {

constexpr uint32_t kMappedIds = 65536;

// The user ids, or the group ids. The inner id `own` is `own_on_host`, and every other inner id n
// is `first + n`.
struct IdLine {
  uint32_t own = 0;
  uint32_t own_on_host = 0;
  uint32_t first = 0;

  // Nothing for an id that is not mapped.
  std::optional<uint32_t> on_host(uint64_t inner) const;
  std::optional<uint32_t> inside(uint32_t host) const;

  bool operator==(const IdLine&) const = default;
  static void fields(auto& self, auto& visit) { visit(self.own, self.own_on_host, self.first); }
};

struct IdMap {
  IdLine users;
  IdLine groups;

  bool operator==(const IdMap&) const = default;
  static void fields(auto& self, auto& visit) { visit(self.users, self.groups); }
};

// The map over the caller's subordinate range, in which `own` is the caller. The error says how to
// get a range.
//
// Root gets a fixed range of ours, in which `own` is `first + own` like any other id, so that no
// file made by this map belongs to the host's root. A sandbox replaces that id with its own host
// id, and sees a lower layer through an idmapped mount that gives `own` whatever belongs to the
// owner of the layer's top directory.
Result<IdMap> find_id_map(uint32_t own_uid = 0, uint32_t own_gid = 0);

// The start of the first range with kMappedIds ids that the text of /etc/subuid or /etc/subgid
// gives this account.
std::optional<uint32_t> find_range(std::string_view text, std::string_view name, uid_t uid);

// Maps the user namespace of a child, which must be dumpable. For anyone but root, this runs
// newuidmap and newgidmap.
Result<> write_id_map(pid_t child, const IdMap& map);
// Likewise, but the namespace's ids are the host's: the map's own and its whole range.
Result<> write_identity_map(pid_t child, const IdMap& map);
// For root's idmapped mounts: `uid` and `gid` on disk show as `own`, and the range as it is.
Result<> write_mount_map(pid_t child, const IdMap& map, uid_t uid, gid_t gid);

}  // namespace redoubt::confine
