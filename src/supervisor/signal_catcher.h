#pragma once

#include <csignal>
#include <functional>

#include "base/fd.h"

namespace redoubt::supervisor {

// Blocks signals, and delivers them through a signalfd, for as long as it lives. Threads inherit
// the mask.
class SignalCatcher {
 public:
  SignalCatcher();
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;
  ~SignalCatcher();

  Result<Fd> open() const;
  // Calls the handler for each signal that is pending on the signalfd.
  static void take(const Fd& signals,
                   const std::function<void(int number, bool from_terminal)>& handler);

 private:
  sigset_t caught_{};
  sigset_t before_{};
};

}  // namespace redoubt::supervisor
