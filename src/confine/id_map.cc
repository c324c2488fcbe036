#include "confine/id_map.h"

#include <unistd.h>

#include <vector>

#include "base/file.h"
#include "base/process.h"

namespace redoubt::confine {
namespace {

// Above the host ids of root's sandboxes, and below those that programs take for negative.
constexpr uint32_t kRootsRange = 0x78000000;
// Never the caller's PATH, on which a project may have put a program of that name.
constexpr std::string_view kSystemPath =
    "/usr/bin:/bin:/usr/local/bin:/run/wrappers/bin:/run/current-system/sw/bin";

struct Extent {
  uint32_t inner = 0;
  uint32_t outer = 0;
  uint32_t count = 0;
};
using Extents = std::vector<Extent>;

// The whole range from `inner_first`, without its `gap`th id, and then `single`.
Extents range_with(Extent single, uint32_t inner_first, uint32_t first, uint32_t gap) {
  if (gap >= kMappedIds) return {single, {inner_first, first, kMappedIds}};
  Extents extents = {single,
                     {inner_first, first, gap},
                     {inner_first + gap + 1, first + gap + 1, kMappedIds - gap - 1}};
  std::erase_if(extents, [](const Extent& extent) { return extent.count == 0; });
  return extents;
}

// `id` stands for the line's own id, and the range for itself.
Extents host_ids_with(uint32_t id, const IdLine& line) {
  return range_with({id, line.own_on_host, 1}, line.first, line.first, id - line.first);
}

Result<std::string> find_mapper(const std::string& name) {
  std::string path = find_program(name, kSystemPath);
  if (!path.empty()) return path;
  return fail(concat("--root needs ", name, ", which is not installed"),
              "sudo apt-get install uidmap (on Fedora, shadow-utils)");
}

Result<> write_extents(pid_t child, std::string_view kind, const Extents& extents) {
  Strings lines;
  for (const auto& [inner, outer, count] : extents)
    lines.push_back(concat(inner, " ", outer, " ", count));
  if (geteuid() == 0)
    return write_file(concat("/proc/", child, "/", kind, "_map"), join(lines, "\n"));

  const std::string name = concat("new", kind, "map");
  FdPair errors = TRY(make_pipe());
  const pid_t mapper =
      TRY(spawn({.path = TRY(find_mapper(name)),
                 .arguments = split(concat(name, " ", child, " ", join(lines, " ")), ' '),
                 .descriptors = {-1, -1, errors.second.get()}}));
  errors.second.close();
  const std::string said = read_all(errors.first.get(), kMiB).value_or("");
  if (wait_for_exit(mapper) == 0) return {};
  return fail(concat("cannot map the ids for --root: ", said.empty() ? name : trim(said)),
              concat("check that ", name,
                     " is set-user-id, and that redoubt does not run with no_new_privs"));
}

Result<> write_both(pid_t child, const Extents& users, const Extents& groups) {
  TRY(write_extents(child, "gid", groups));
  return write_extents(child, "uid", users);
}

bool has_roots_range(const std::string& map_file) {
  for (const std::string& line : split(read_file(map_file).value_or(""), '\n')) {
    const Strings fields = split(line, ' ');
    if (fields.size() != 3) continue;
    const uint64_t first = parse_unsigned(fields[0]).value_or(0);
    const uint64_t end = first + parse_unsigned(fields[2]).value_or(0);
    if (first <= kRootsRange && kRootsRange + kMappedIds <= end) return true;
  }
  return false;
}

Result<IdMap> roots_map(uint32_t own_uid, uint32_t own_gid) {
  if (!has_roots_range("/proc/self/uid_map") || !has_roots_range("/proc/self/gid_map")) {
    return fail("--root needs 65,536 spare ids, and redoubt's user namespace has too few",
                "run redoubt outside that namespace, or as a user with a range in /etc/subuid");
  }
  return IdMap{.users = {own_uid, kRootsRange + own_uid, kRootsRange},
               .groups = {own_gid, kRootsRange + own_gid, kRootsRange}};
}

// Where a new range can begin, above all that these files give to anybody.
uint64_t first_free_id(const std::string& files) {
  uint64_t free = 100'000;
  for (const std::string& line : split(files, '\n')) {
    const Strings fields = split(trim(line), ':');
    if (fields.size() != 3) continue;
    free = std::max(free,
                    parse_unsigned(fields[1]).value_or(0) + parse_unsigned(fields[2]).value_or(0));
  }
  return free;
}

// Not by getpwuid, which the static programs that share this file cannot link.
Result<std::string> own_account_name() {
  const ProgramOutput said = TRY(
      run_for_output({.path = find_program("id", kSystemPath), .arguments = {"id", "-un"}}, kKiB));
  if (said.status == 0) return std::string(trim(said.text));
  return fail(concat("--root needs subordinate ids, and the user ", geteuid(),
                     " has no account to give them to"),
              "run redoubt as a user who is in /etc/passwd");
}

}  // namespace

std::optional<uint32_t> IdLine::on_host(uint64_t inner) const {
  if (inner >= kMappedIds) return std::nullopt;
  return inner == own ? own_on_host : first + static_cast<uint32_t>(inner);
}

std::optional<uint32_t> IdLine::inside(uint32_t host) const {
  if (host == own_on_host) return own;
  if (host < first || host - first >= kMappedIds || host - first == own) return std::nullopt;
  return host - first;
}

std::optional<uint32_t> find_range(std::string_view text, std::string_view name, uid_t uid) {
  for (const std::string& line : split(text, '\n')) {
    const Strings fields = split(trim(line), ':');
    if (fields.size() != 3 || (fields[0] != name && fields[0] != concat(uid))) continue;
    const uint64_t first = parse_unsigned(fields[1]).value_or(0);
    const bool is_foreign = first > 0 && (uid < first || uid - first >= kMappedIds);
    if (is_foreign && first < UINT32_MAX - kMappedIds &&
        parse_unsigned(fields[2]).value_or(0) >= kMappedIds)
      return static_cast<uint32_t>(first);
  }
  return std::nullopt;
}

Result<IdMap> find_id_map(uint32_t own_uid, uint32_t own_gid) {
  if (geteuid() == 0) return roots_map(own_uid, own_gid);
  const std::string name = TRY(own_account_name());
  const std::string users = read_file("/etc/subuid").value_or("");
  const std::string groups = read_file("/etc/subgid").value_or("");
  const auto first_uid = find_range(users, name, geteuid());
  const auto first_gid = find_range(groups, name, geteuid());
  if (!first_uid || !first_gid) {
    const uint64_t free = first_free_id(concat(users, "\n", groups));
    const std::string range = concat(free, "-", free + kMappedIds - 1);
    return fail(concat("--root needs 65,536 subordinate ids, and ", name, " has no such range in ",
                       first_uid ? "/etc/subgid" : "/etc/subuid"),
                concat("sudo usermod --add-subuids ", range, " --add-subgids ", range, " ", name));
  }
  TRY(find_mapper("newuidmap"));
  TRY(find_mapper("newgidmap"));
  return IdMap{.users = {own_uid, geteuid(), *first_uid},
               .groups = {own_gid, getegid(), *first_gid}};
}

Result<> write_id_map(pid_t child, const IdMap& map) {
  const auto extents = [](const IdLine& line) {
    return range_with({line.own, line.own_on_host, 1}, 0, line.first, line.own);
  };
  return write_both(child, extents(map.users), extents(map.groups));
}

Result<> write_identity_map(pid_t child, const IdMap& map) {
  return write_mount_map(child, map, map.users.own_on_host, map.groups.own_on_host);
}

Result<> write_mount_map(pid_t child, const IdMap& map, uid_t uid, gid_t gid) {
  return write_both(child, host_ids_with(uid, map.users), host_ids_with(gid, map.groups));
}

}  // namespace redoubt::confine
