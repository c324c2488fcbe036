#include "backend/init/command.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "backend/init/user.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"

namespace redoubt::backend {
namespace {

using init_protocol::kTerminalFd;

// Blocks SIGTTOU, so that tcsetpgrp works from the background too.
void give_terminal_to(pid_t group) {
  sigset_t blocked;
  sigset_t before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTTOU);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  tcsetpgrp(kTerminalFd, group);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// As a shell does, this prefers a file that cannot be run to none, for the better error.
std::string locate(const std::string& name, const Strings& environment) {
  if (has_text(name, "/")) return name;
  std::string search_path;
  for (const std::string& entry : environment) {
    if (entry.starts_with("PATH=")) search_path = cut(entry, '=').after;
  }
  std::string path = find_program(name, search_path);
  for (const std::string& directory : split(search_path, ':')) {
    if (path.empty() && is_regular_file(join_path(directory, name))) {
      path = join_path(directory, name);
    }
  }
  return path;
}

[[noreturn]] void become(const init_protocol::Start& request, int report) {
  setpgid(0, 0);
  if (request.has_terminal && request.in_foreground) give_terminal_to(getpid());
  // The init has already reset every signal's action, so only the mask is left.
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const Result<> changed = request.user ? become_user(*request.user) : Result<>();
  const std::string path = changed ? locate(request.command.at(0), request.environment) : "";
  errno = changed ? ENOENT : EPERM;
  if (!path.empty())
    execvpe(path.c_str(), c_strings(request.command).data(), c_strings(request.environment).data());
  const int error = errno;
  ignore_failure(write(report, &error, sizeof error));
  _exit(error == ENOENT ? 127 : 126);
}

}  // namespace

Result<Command> Command::start(const init_protocol::Start& request) {
  if (request.has_terminal) {
    TRY(check(ioctl(kTerminalFd, TIOCSCTTY, 0), "cannot take the sandbox's terminal"));
  }
  TRY(or_fix(check(chdir(request.directory.c_str()), "cannot enter ", request.directory),
             "start from another directory"));
  FdPair report = TRY(make_pipe());
  Command command;
  command.pid_ = fork();
  TRY(check(command.pid_, "cannot start the command"));
  if (command.pid_ == 0) become(request, report.second.get());
  setpgid(command.pid_, command.pid_);
  close_range(STDIN_FILENO, STDERR_FILENO, 0);
  ignore_failure(chdir("/"));
  command.has_terminal_ = request.has_terminal;
  command.exec_report_ = std::move(report.first);
  return command;
}

void Command::signal(int number, bool to_group) const {
  if (!to_group || kill(-pid_, number) < 0) kill(pid_, number);
}

void Command::resume(bool in_foreground) const {
  if (has_terminal_ && in_foreground) {
    // If an inner shell's job is the foreground process group it stays so, unless it has died.
    const pid_t foreground = tcgetpgrp(kTerminalFd);
    if (foreground <= 0 || foreground == getpgrp() || kill(-foreground, 0) < 0)
      give_terminal_to(pid_);
  }
  signal(SIGCONT, true);
}

int Command::exec_error() const {
  int error = 0;
  return TEMP_FAILURE_RETRY(read(exec_report_.get(), &error, sizeof error)) == sizeof error ? error
                                                                                            : 0;
}

}  // namespace redoubt::backend
