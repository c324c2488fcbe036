#include "backend/container/root_user.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "backend/container/namespaces.h"
#include "base/file.h"
#include "base/process.h"
#include "confine/capabilities.h"

namespace redoubt::backend {
namespace {

// Only a process outside a user namespace can give it more than one id.
Result<Fd> make_inner_namespace(const confine::IdMap& ids) {
  const Child holder = TRY(fork_into_namespaces(0));
  while (holder.pid == 0) pause();
  // Each extent has to lie within one of the outer map's, so this one is split in the same places.
  const confine::IdMap same{.users = {.own = ids.users.own, .own_on_host = ids.users.own},
                            .groups = {.own = ids.groups.own, .own_on_host = ids.groups.own}};
  auto made = confine::write_id_map(holder.pid, same).and_then([&] {
    return open_file(concat("/proc/", holder.pid, "/ns/user"), O_RDONLY);
  });
  kill(holder.pid, SIGKILL);
  wait_for_exit(holder.pid);
  return made;
}

}  // namespace

Result<> become_root() {
  TRY(check(syscall(SYS_setgroups, 0, nullptr), "cannot drop the user's groups"));
  TRY(check(syscall(SYS_setresgid, 0, 0, 0), "cannot change group"));
  TRY(check(syscall(SYS_setresuid, 0, 0, 0), "cannot change user"));
  // A change of user has cleared it.
  return check(prctl(PR_SET_PDEATHSIG, SIGKILL), "cannot tie the sandbox's life to redoubt's");
}

Result<> enter_inner_namespace(const confine::IdMap& ids) {
  // Otherwise the holder's files in /proc would belong to the host's root. No program of the
  // sandbox runs yet, and the exec of the init replaces this memory.
  TRY(check(prctl(PR_SET_DUMPABLE, 1), "cannot prepare a user namespace"));
  const Fd inner = TRY(make_inner_namespace(ids));
  TRY(check(setns(inner.get(), CLONE_NEWUSER), "cannot enter a user namespace"));
  return confine::drop_bounding_set(confine::root_capabilities());
}

}  // namespace redoubt::backend
