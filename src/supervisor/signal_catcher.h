#pragma once

#include <csignal>
#include <functional>

#include "base/fd.h"

namespace redoubt::supervisor {

// Turns signals into events for as long as it lives. Threads inherit the mask.
class SignalCatcher {
 public:
  SignalCatcher();
  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;
  ~SignalCatcher();

  Result<Fd> open() const;
  // Hands on those that wait at such a descriptor.
  static void take(const Fd& signals,
                   const std::function<void(int number, bool from_terminal)>& handler);

 private:
  sigset_t caught_{};
  sigset_t before_{};
};

}  // namespace redoubt::supervisor
