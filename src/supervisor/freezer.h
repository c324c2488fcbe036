#pragma once

#include "backend/backend.h"

namespace redoubt::supervisor {

// Keeps a sandbox frozen for as long as any caller needs it to be.
class Freezer {
 public:
  explicit Freezer(backend::Backend& backend) : backend_(backend) {}

  // False if some process could not be stopped. Call `release` either way.
  bool freeze() {
    ++freezes_;
    return is_retired_ || backend_.freeze();
  }
  void release() {
    if (--freezes_ == 0 && !is_retired_) backend_.thaw();
  }
  // The sandbox has ended, and has nothing left to freeze.
  void retire() { is_retired_ = true; }
  bool is_retired() const { return is_retired_; }

 private:
  backend::Backend& backend_;
  int freezes_ = 0;
  bool is_retired_ = false;
};

}  // namespace redoubt::supervisor
