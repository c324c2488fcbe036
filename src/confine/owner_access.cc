#include "confine/owner_access.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "base/process.h"
#include "confine/capabilities.h"
#include "confine/id_map.h"

namespace redoubt::confine {
namespace {

constexpr size_t kLargestOutcome = 1024 * kMiB;

struct ChildOutcome {
  std::optional<ipc::Failed> failure;
  std::string value;
  static void fields(auto& self, auto& visit) { visit(self.failure, self.value); }
};

Result<> enter_namespace(int descriptor) {
  return check(setns(descriptor, CLONE_NEWUSER), "cannot enter the namespace of a sandbox's ids");
}

Result<Fd> open_namespace_of(pid_t process) {
  return open_file(concat("/proc/", process, "/ns/user"), O_RDONLY);
}

}  // namespace

int run_namespace_holder() {
  poll(nullptr, 0, -1);
  return 0;
}

// The holder is a new program, since only a dumpable process can be mapped, and a mere fork would
// have the caller's secrets.
Result<OwnerAccess> OwnerAccess::open(bool is_needed) {
  if (!is_needed || geteuid() == 0) return OwnerAccess();
  const IdMap map = TRY(find_id_map());
  const pid_t holder = TRY(spawn(
      {.path = "/proc/self/exe", .arguments = {"redoubt", kNamespaceHolderRole}, .prepare = [] {
         return check(unshare(CLONE_NEWUSER), "cannot create a user namespace");
       }}));
  auto opened = write_identity_map(holder, map).and_then([&] { return open_namespace_of(holder); });
  kill(holder, SIGKILL);
  wait_for_exit(holder);
  return OwnerAccess(TRY(std::move(opened)));
}

Result<OwnerAccess> OwnerAccess::of_process(pid_t process) {
  if (geteuid() == 0) return OwnerAccess();
  return OwnerAccess(TRY(open_namespace_of(process)));
}

Result<> remove_as_any_owner(const Directory& parent, const std::string& relative) {
  auto removed = parent.remove(relative);
  if (removed || (removed.error().errno_value != EACCES && removed.error().errno_value != EPERM))
    return removed;
  const auto access = OwnerAccess::open();
  if (access) return access->run([&] { return parent.remove(relative); });
  return or_fix(std::move(removed),
                "if --root made it, restore your range in /etc/subuid and /etc/subgid");
}

Result<> OwnerAccess::enter_before_exec(int descriptor) {
  TRY(enter_namespace(descriptor));
  return pass_on_file_capabilities();
}

Result<std::string> OwnerAccess::run_in_child(
    const std::function<Result<std::string>()>& function) const {
  FdPair pipe = TRY(make_pipe());
  const pid_t child = fork();
  TRY(check(child, "cannot start a process"));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const auto result = enter_namespace(namespace_.get()).and_then(function);
    ipc::FieldWriter writer;
    writer(result ? ChildOutcome{.value = *result}
                  : ChildOutcome{.failure = ipc::Failed::from(result.error())});
    _exit(write_all(pipe.second.get(), writer.bytes()) ? 0 : 1);
  }
  pipe.second.close();
  const std::string bytes = read_all(pipe.first.get(), kLargestOutcome).value_or("");
  pipe.first.close();
  const int status = wait_for_exit(child);
  ChildOutcome outcome;
  ipc::FieldReader reader(bytes);
  reader(outcome);
  if (!reader.read_exactly())
    return fail(concat("the process at work on a sandbox's files ended early: status ", status));
  if (outcome.failure) return Failure(outcome.failure->error());
  return std::move(outcome.value);
}

}  // namespace redoubt::confine
