#include "store/id_range.h"

#include "confine/id_map.h"

namespace redoubt::store {
namespace {

// The first user id and the first group id.
constexpr const char* kIdRangeName = "id-range.v1";

std::string range_text(const confine::IdMap& ids) {
  return concat(ids.users.first, " ", ids.groups.first);
}

}  // namespace

Result<> note_id_range(const StoredSandbox& sandbox) {
  if (!sandbox.record().is_root || sandbox.directory().has(kIdRangeName)) return {};
  return sandbox.directory().replace(kIdRangeName, range_text(TRY(confine::find_id_map())));
}

Result<> check_id_range(const StoredSandbox& sandbox) {
  const std::string recorded = sandbox.directory().read(kIdRangeName).value_or("");
  const Halves first = cut(recorded, ' ');
  if (!sandbox.record().is_root || !first.found) return {};
  const auto ids = confine::find_id_map();
  if (ids && range_text(*ids) == recorded) return {};
  return fail(concat("the sandbox ", sandbox.record().name, " began with the subordinate ids from ",
                     first.before, ", which own its files, and ",
                     ids ? "your range has changed since" : ids.error().message),
              concat("make USER:", first.before, ":65536 your first line in /etc/subuid and USER:",
                     first.after, ":65536 in /etc/subgid, or start a new sandbox"));
}

}  // namespace redoubt::store
