#pragma once

#include <string>

#include "base/result.h"

namespace redoubt::cli {

// Shows on standard error, if that is a terminal, how far long work has come. While it lives,
// Ctrl-C and its like make `update` fail, so that the work cleans up after itself; the signal
// then takes its course when this object goes.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // A total of 0 is unknown.
  Result<> update(std::string_view step, uint64_t done, uint64_t total);

 private:
  bool is_shown_;
  std::string step_;
  int64_t next_draw_ms_ = 0;
};

}  // namespace redoubt::cli
