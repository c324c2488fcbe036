#include "backend/container/foreign_programs.h"

#include <elf.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>

#include "base/fd.h"

namespace redoubt::backend {

// PTRACE_GETREGSET returns a smaller register set for a 32-bit process.
bool runs_32_bit_code(pid_t process) {
  elf_gregset_t registers;
  iovec place{.iov_base = &registers, .iov_len = sizeof registers};
  return ptrace(PTRACE_GETREGSET, process, NT_PRSTATUS, &place) == 0 &&
         place.iov_len < sizeof registers;
}

// The sandbox chooses that descriptor, so a write to it may block or raise a signal: the supervisor
// must not make it. It is the process's own open file and is not opened anew, and the text is
// fixed.
pid_t start_explaining_32_bit_kill(pid_t process) {
  constexpr std::string_view kText =
      "redoubt: this program is 32-bit, and a sandbox kills those (SIGSYS); use a 64-bit build\n";
  const Fd handle(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  const Fd errors(static_cast<int>(syscall(SYS_pidfd_getfd, handle.get(), STDERR_FILENO, 0)));
  if (!errors) return -1;
  const pid_t child = fork();
  if (child != 0) return child;

  dup2(errors.get(), STDIN_FILENO);
  close_range(STDOUT_FILENO, ~0U, 0);
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, SIGALRM);
  pthread_sigmask(SIG_SETMASK, &others, nullptr);
  ignore_failure(signal(SIGALRM, SIG_DFL));
  alarm(2);
  ignore_failure(write(STDIN_FILENO, kText.data(), kText.size()));
  _exit(0);
}

}  // namespace redoubt::backend
