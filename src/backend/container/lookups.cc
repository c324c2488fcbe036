#include "backend/container/lookups.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend/launch_plan.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

// Empty where the call names no path, or creates it.
std::string path_looked_up(const WatchedCall& call) {
  const auto& arguments = call.arguments;
  const auto path = [&](uint64_t directory, uint64_t address) {
    return call.text_at(address, 1).empty() ? "" : call.path_at(directory, address);
  };
  switch (call.number) {
#ifdef SYS_open
    case SYS_open:
      return (arguments[1] & O_CREAT) != 0 ? "" : path(AT_FDCWD, arguments[0]);
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_readlink:
#endif
    case SYS_chdir:
    case SYS_execve:
      return path(AT_FDCWD, arguments[0]);
    case SYS_openat:
      return (arguments[2] & O_CREAT) != 0 ? "" : path(arguments[0], arguments[1]);
    case SYS_openat2:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_readlinkat:
    case SYS_execveat:
      return path(arguments[0], arguments[1]);
    default:
      return {};
  }
}

Result<Fd> find_inside(const Directory& root, const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return own(syscall(SYS_openat2, root.fd(), path.c_str(), &how, sizeof how), "");
}

// The kernel looks for a script's interpreter itself, with no call that could be watched.
std::string interpreter_of(const Fd& program) {
  if (!S_ISREG(file_status(program.get()).value_or(FileStatus{}).st_mode)) return {};
  const auto file = open_file(proc_path(program.get()), O_RDONLY | O_NONBLOCK);
  std::string start(256, '\0');
  const ssize_t length = file ? read(file->get(), start.data(), start.size()) : 0;
  if (length <= 2 || !start.starts_with("#!")) return {};
  const std::string_view line =
      trim(cut({&start[2], static_cast<size_t>(length - 2)}, '\n').before);
  return std::string(line.substr(0, line.find_first_of(" \t")));
}

}  // namespace

std::vector<uint32_t> lookup_calls() {
  std::vector<uint32_t> calls = {SYS_chdir, SYS_openat,    SYS_openat2,    SYS_newfstatat,
                                 SYS_statx, SYS_faccessat, SYS_faccessat2, SYS_readlinkat};
#ifdef SYS_open
  calls.insert(calls.end(), {SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink});
#endif
  return calls;
}

std::string path_missed_by(const WatchedCall& call, const Directory& root) {
  std::string path = path_looked_up(call);
  const auto is_ordinary = [&] {
    return path.starts_with('/') && !is_kernel_interface(absolute_path("/", path));
  };
  if (!is_ordinary()) return {};
  auto found = find_inside(root, path);
  if (found && call.is_exec()) {
    path = interpreter_of(*found);
    if (!is_ordinary()) return {};
    found = find_inside(root, path);
  }
  return !found && found.error().is_not_found() ? path : "";
}

}  // namespace redoubt::backend
