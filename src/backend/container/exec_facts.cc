#include "backend/container/exec_facts.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "backend/container/process_table.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

// Above the most that the kernel takes, which is 6 MiB with the environment.
constexpr size_t kMaxArgumentBytes = 8 * kMiB;
constexpr size_t kMaxUnverifiedBytes = 128 * kKiB;
// The supervisor does nothing else while it hashes.
constexpr off_t kMaxHashedBytes = 128 * kMiB;

ExecRecord describe_process(pid_t thread) {
  const std::string status = process_file(thread, "status");
  const auto parent = static_cast<pid_t>(process_field(status, "PPid"));
  return {.cwd = process_link(thread, "cwd"),
          .pid = process_field(status, "NStgid"),
          .ppid = process_field(process_file(parent, "status"), "NStgid")};
}

// Hashes the file behind a link in /proc/PID, if `target` shows that it is deleted or a memfd.
std::string hash_if_nameless(pid_t process, std::string_view link, std::string_view target) {
  if (!target.ends_with(" (deleted)")) return {};
  const auto handle = open_file(concat("/proc/", process, "/", link), O_PATH);
  const auto status = handle ? file_status(handle->get()) : Failure(handle.error());
  if (!status || !S_ISREG(status->st_mode) || status->st_size > kMaxHashedBytes) return {};
  const auto file = open_file(proc_path(handle->get()), O_RDONLY | O_NONBLOCK);
  if (!file) return {};
  // Read only up to its present size: a script can be made to grow meanwhile.
  Sha256 hash;
  std::string block(64 * kKiB, '\0');
  for (size_t left = status->st_size; left > 0;) {
    const size_t count =
        read_some(file->get(), block.data(), std::min(left, block.size())).value_or(0);
    if (count == 0) return {};
    hash.add({block.data(), count});
    left -= count;
  }
  return hash.finish_hex();
}

// AT_EXECFN: the kernel's own copy of the path that was given to execve.
std::string executed_path(pid_t process) {
  const std::string vector = process_file(process, "auxv");
  Elf64_auxv_t entry{};
  for (size_t at = 0; at + sizeof entry <= vector.size(); at += sizeof entry) {
    std::memcpy(&entry, &vector[at], sizeof entry);
    if (entry.a_type == AT_EXECFN)
      return WatchedCall{.thread = process}.text_at(entry.a_un.a_val, PATH_MAX);
  }
  return {};
}

bool leads_to_program(pid_t process, const std::string& path) {
  const auto root = open_file(concat("/proc/", process, "/root"), O_PATH);
  const auto program = file_status(concat("/proc/", process, "/exe"));
  if (!root || !program) return false;
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  const Fd file(
      static_cast<int>(syscall(SYS_openat2, root->get(), path.c_str(), &how, sizeof how)));
  const auto status = file_status(file.get());
  return status && status->st_dev == program->st_dev && status->st_ino == program->st_ino;
}

// The kernel puts a script's path among its interpreter's arguments. So may a program's caller.
void find_script(pid_t process, ExecRecord& record) {
  if (record.argv.size() < 2) return;
  const std::string path = executed_path(process);
  if (path.empty() ||
      std::find(record.argv.begin() + 1, record.argv.end(), path) == record.argv.end())
    return;
  std::string script = absolute_path(record.cwd, path);
  std::string hash;
  for (const std::string_view descriptors : {"/dev/fd/", "/proc/self/fd/"}) {
    if (!path.starts_with(descriptors)) continue;
    const Halves rest = cut(std::string_view(path).substr(descriptors.size()), '/');
    const std::string link = concat("fd/", rest.before);
    const std::string target = process_link(process, link);
    if (target.empty()) continue;
    script = join_path(target, rest.after);
    hash = hash_if_nameless(process, link, target);
  }
  if (script == record.exe || leads_to_program(process, script)) return;
  record.script = std::move(script);
  record.script_sha256 = std::move(hash);
}

}  // namespace

ExecRecord describe_loaded(pid_t process) {
  ExecRecord record = describe_process(process);
  record.exe = process_link(process, "exe");
  record.exe_sha256 = hash_if_nameless(process, "exe", record.exe);
  const std::string arguments =
      read_file(concat("/proc/", process, "/cmdline"), kMaxArgumentBytes).value_or("");
  for (Halves rest{.after = arguments}; !rest.after.empty();) {
    rest = cut(rest.after, '\0');
    record.argv.emplace_back(rest.before);
  }
  find_script(process, record);
  record.verified = !record.exe.empty() && !record.argv.empty();
  return record;
}

ExecRecord describe_request(const WatchedCall& call) {
  ExecRecord record = describe_process(call.thread);
  const size_t first = call.number == SYS_execveat ? 1 : 0;
  record.exe = call.path_at(first == 1 ? call.arguments[0] : AT_FDCWD, call.arguments[first]);
  record.argv = call.texts_at(call.arguments[first + 1], kMaxUnverifiedBytes);
  record.argv_truncated = join(record.argv, " ").size() + 1 >= kMaxUnverifiedBytes;
  return record;
}

}  // namespace redoubt::backend
