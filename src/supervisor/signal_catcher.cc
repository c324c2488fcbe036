#include "supervisor/signal_catcher.h"

#include <sys/signalfd.h>
#include <unistd.h>

namespace redoubt::supervisor {

SignalCatcher::SignalCatcher() {
  sigemptyset(&caught_);
  for (const int number :
       {SIGCHLD, SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
    // Under nohup, SIGHUP stays ignored.
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&caught_, number);
  }
  pthread_sigmask(SIG_BLOCK, &caught_, &before_);
}

SignalCatcher::~SignalCatcher() {
  // Discard pending signals: those that came too late for the command must not cut the clean-up
  // short.
  const timespec now{};
  while (sigtimedwait(&caught_, nullptr, &now) > 0) {
  }
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

Result<Fd> SignalCatcher::open() const {
  return own(signalfd(-1, &caught_, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch for signals");
}

void SignalCatcher::take(const Fd& signals, const std::function<void(int, bool)>& handler) {
  for (signalfd_siginfo info{}; read(signals.get(), &info, sizeof info) == sizeof info;)
    handler(static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL);
}

}  // namespace redoubt::supervisor
