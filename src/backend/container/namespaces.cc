#include "backend/container/namespaces.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "backend/diagnosis.h"
#include "base/file.h"

namespace redoubt::backend {
namespace {

// Translates one of our ids to the parent user namespace. Returns nullopt if it is not mapped.
std::optional<uint64_t> id_above(std::string_view map, uint64_t id) {
  for (const std::string& line : split(map, '\n')) {
    const Strings fields = split(line, ' ');
    if (fields.size() != 3) continue;
    const uint64_t first = parse_unsigned(fields[0]).value_or(0);
    if (id >= first && id - first < parse_unsigned(fields[2]).value_or(0)) {
      return parse_unsigned(fields[1]).value_or(0) + (id - first);
    }
  }
  return std::nullopt;
}

}  // namespace

Result<> check_new_namespace(long status, std::string_view kind) {
  if (status >= 0 || errno != ENOSPC) return check(status, "cannot create a ", kind, " namespace");
  return Failure(
      {.message = "cannot create a namespace: this system's limit on them has been reached",
       .fix = "raise it: sudo sysctl user.max_user_namespaces=15000 (see sysctl -a -r user.max)",
       .errno_value = ENOSPC});
}

Result<Child> fork_into_namespaces(unsigned long others) {
  int handle = -1;
  const long pid = syscall(SYS_clone, CLONE_NEWUSER | CLONE_PIDFD | others | SIGCHLD, nullptr,
                           &handle, nullptr, nullptr);
  TRY(check_new_namespace(pid, "user").map_error(explain_namespace_failure));
  return Child{.pid = static_cast<pid_t>(pid), .handle = Fd(pid == 0 ? -1 : handle)};
}

Result<> map_identity(pid_t child, Identity inside, Identity on_host) {
  const std::string process = concat("/proc/", child, "/");
  // Root's sandbox must drop root's supplementary groups. Any other user has to deny setgroups
  // before writing gid_map.
  if (on_host.uid == geteuid()) TRY(write_file(process + "setgroups", "deny"));
  TRY(write_file(process + "gid_map", concat(inside.gid, " ", on_host.gid, " 1\n")));
  return write_file(process + "uid_map", concat(inside.uid, " ", on_host.uid, " 1\n"));
}

Result<> assume_identity(const LaunchPlan& plan) {
  const auto [uid, gid] = plan.inside;
  if (!plan.runs_as_another_user) return {};
  TRY(check(syscall(SYS_setgroups, 0, nullptr), "cannot drop root's groups"));
  TRY(check(syscall(SYS_setresgid, gid, gid, gid), "cannot change group"));
  return check(syscall(SYS_setresuid, uid, uid, uid), "cannot change user");
}

Identity identity_inside() {
  constexpr uid_t kFirstUser = 1000;
  return {.uid = geteuid() == 0 ? kFirstUser : geteuid(),
          .gid = geteuid() == 0 || getegid() == 0 ? kFirstUser : getegid()};
}

Result<Identity> identity_on_host(uint32_t seed) {
  const Identity own{.uid = geteuid(), .gid = getegid()};
  if (own.uid != 0) return own;
  const std::string users = TRY(read_file("/proc/self/uid_map"));
  const std::string groups = TRY(read_file("/proc/self/gid_map"));
  // Above the ranges of accounts, subordinate ids and containers; else the top of a small range.
  constexpr uint32_t kUnusedIds = 0x70000000;
  for (const uint32_t id : {kUnusedIds + (seed % 0x8000000), 65533U}) {
    if (id_above(users, id) && id_above(groups, id)) return Identity{.uid = id, .gid = id};
  }
  // Root only within a user namespace, as under `unshare -r`.
  if (id_above(users, 0) != 0) return own;
  return fail("redoubt was started by root, and has no other user id to run the sandbox as",
              "run it as an ordinary user");
}

Error explain_namespace_failure(Error error) {
  return diagnose(MachineFacts::observe(), std::move(error));
}

Error explain_filter_failure(Error error) {
  return diagnose_filter_failure(MachineFacts::observe(), std::move(error));
}

}  // namespace redoubt::backend
