#include "base/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "base/path.h"

namespace redoubt {
namespace {

Result<> become(const Program& program, pid_t parent) {
  reset_signals();
  TRY(check(prctl(PR_SET_PDEATHSIG, SIGKILL), "cannot follow the parent process"));
  if (getppid() != parent) return fail("the parent process has gone");
  TRY(check(chdir(program.directory.c_str()), "cannot enter ", program.directory));
  TRY(place_descriptors(program.descriptors));
  if (program.prepare) TRY(program.prepare());
  const Strings environment = assignments(program.environment);
  execve(program.path.c_str(), c_strings(program.arguments).data(), c_strings(environment).data());
  return fail_errno("cannot run ", program.path);
}

}  // namespace

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const Halves halves = cut(*entry, '=');
    environment.emplace(halves.before, halves.after);
  }
  return environment;
}

std::string variable(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string() : found->second;
}

Strings assignments(const Environment& environment) {
  Strings entries;
  for (const auto& [name, value] : environment) entries.push_back(concat(name, "=", value));
  return entries;
}

std::vector<char*> c_strings(const Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string find_program(const std::string& name, std::string_view search_path) {
  for (const std::string& directory : split(search_path, ':')) {
    std::string path = join_path(directory, name);
    if (access(path.c_str(), X_OK) == 0 && is_regular_file(path)) return path;
  }
  return {};
}

std::string search_path_outside(std::string_view search_path, const std::string& tree) {
  Strings kept = split(search_path, ':');
  std::erase_if(kept, [&](const std::string& entry) {
    return !entry.starts_with('/') ||
           (!tree.empty() && is_within(real_path(entry).value_or(entry), tree));
  });
  return join(kept, ":");
}

Result<> place_descriptors(const std::vector<int>& descriptors) {
  // Duplicate to higher numbers first, so that placing one descriptor does not overwrite another.
  const int count = static_cast<int>(descriptors.size());
  std::vector<int> copies;
  for (const int fd : descriptors) {
    const Fd null = fd < 0 ? TRY(open_file("/dev/null", O_RDWR)) : Fd();
    copies.push_back(fcntl(fd < 0 ? null.get() : fd, F_DUPFD_CLOEXEC, count));
  }
  for (int fd = 0; fd < count; ++fd) TRY(check(dup2(copies[fd], fd), "cannot pass a descriptor"));
  return check(close_range(count, ~0U, CLOSE_RANGE_CLOEXEC), "cannot close descriptors");
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) ignore_failure(signal(number, SIG_DFL));
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int wait_for_exit(pid_t pid) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0) return 255;
  return shell_status(status);
}

Result<pid_t> spawn(const Program& program) {
  FdPair failure = TRY(make_pipe());
  const pid_t parent = getpid();
  const pid_t child = fork();
  TRY(check(child, "cannot start ", program.path));
  if (child == 0) {
    const int report = fcntl(failure.second.get(), F_DUPFD_CLOEXEC, program.descriptors.size());
    ignore_failure(write_all(report, become(program, parent).error().message));
    _exit(127);
  }
  failure.second.close();
  const std::string message = read_all(failure.first.get(), kMiB).value_or("");
  if (message.empty()) return child;
  wait_for_exit(child);
  return fail(message);
}

Result<ProgramOutput> run_for_output(Program program, size_t limit) {
  FdPair output = TRY(make_pipe());
  program.descriptors[STDOUT_FILENO] = output.second.get();
  const pid_t child = TRY(spawn(program));
  output.second.close();
  auto text = located(read_all(output.first.get(), limit), program.path);
  if (!text) kill(child, SIGKILL);
  // A confined caller may not signal, and then SIGPIPE ends the child.
  output.first.close();
  const int status = wait_for_exit(child);
  return ProgramOutput{.status = status, .text = TRY(std::move(text))};
}

Result<Fd> memory_file(std::string_view bytes, bool executable) {
  // MFD_NOEXEC_SEAL and MFD_EXEC. Linux 6.3 expects one of them; earlier kernels reject both.
  constexpr unsigned kNoExecute = 0x8;
  constexpr unsigned kExecute = 0x10;
  int fd = memfd_create("redoubt", MFD_CLOEXEC | (executable ? kExecute : kNoExecute));
  if (fd < 0 && errno == EINVAL) fd = memfd_create("redoubt", MFD_CLOEXEC);
  Fd file = TRY(own(fd, "cannot create a file in memory"));
  TRY(write_all(file.get(), bytes));
  TRY(check(lseek(file.get(), 0, SEEK_SET), "cannot rewind a file in memory"));
  return file;
}

}  // namespace redoubt
