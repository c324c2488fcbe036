#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/fd.h"

namespace redoubt::terminal {

// Copies bytes, unchanged, between the sandbox's pipes and whatever redoubt's standard streams
// are. Each has a thread, since those may block and are not ours to make non-blocking.
class PipeRelay {
 public:
  // A pipe that is closed is not relayed.
  static Result<std::unique_ptr<PipeRelay>> start(Fd input, Fd output, Fd errors);
  PipeRelay(const PipeRelay&) = delete;
  PipeRelay& operator=(const PipeRelay&) = delete;
  ~PipeRelay() { ignore_failure(finish()); }

  // Once the sandbox has ended: whether its last output has been written within that time.
  bool drain(int milliseconds);
  void interrupt_writes();
  // Waits for the last output. Fails where some could not be written.
  Result<> finish();
  // Whether the output that goes to this descriptor is no longer being read.
  bool has_closed(int destination) const { return (closed_ & destination) != 0; }
  // Piped output may still reach the terminal, so it is paused while redoubt shows a prompt.
  void pause_output(bool is_paused);

 private:
  PipeRelay() = default;

  void relay_input(Fd pipe) const;
  bool tee_piped_input(const Fd& pipe) const;
  void copy_input(Fd pipe, bool is_file) const;
  void start_output(Fd pipe, int destination);
  void relay_output(Fd pipe, int destination);
  void begin_finishing();
  bool wait_unless_stopped(int fd, short events) const;

  FdPair stop_;
  std::vector<std::thread> threads_;
  std::mutex outputs_mutex_;
  std::condition_variable output_ended_;
  int outputs_flowing_ = 0;
  std::atomic<int> output_error_ = 0;
  std::atomic<int> closed_ = 0;
  std::atomic<bool> is_finishing_ = false;
  std::atomic<bool> is_paused_ = false;
};

}  // namespace redoubt::terminal
