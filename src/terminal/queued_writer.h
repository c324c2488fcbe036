#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace redoubt::terminal {

// Writes to a descriptor on a thread of its own, in order, so that no caller blocks on a reader
// that has stalled. The user's streams are shared with their shell, and so cannot be made
// non-blocking. It may be shared among threads.
class QueuedWriter {
 public:
  // Throws std::system_error if the thread cannot be started.
  explicit QueuedWriter(int fd) : fd_(fd), thread_([this] { run(); }) {}
  QueuedWriter(const QueuedWriter&) = delete;
  QueuedWriter& operator=(const QueuedWriter&) = delete;
  ~QueuedWriter() { abandon(); }

  // Returns how many bytes have been added in all, for `has_written`.
  uint64_t add(std::string_view bytes);
  bool has_written(uint64_t position) const;
  size_t unwritten() const;
  // Whether bytes have waited for that long, and none has been written meanwhile.
  bool is_stalled_for(int milliseconds) const;

  // Waits until all is written. Returns false once it has been stalled for that long.
  bool await_written(int stall_ms);
  // Waits until no more than that is unwritten.
  void await_room(size_t most_unwritten);
  // Makes a blocked write start again; see `discard_if_stalled`.
  void interrupt();
  // Drops what is unwritten and all that is added later, and ends the thread.
  void abandon();

 private:
  void run();
  size_t write_some(std::string_view bytes) const;

  const int fd_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::string queue_;
  uint64_t written_ = 0;
  int64_t last_progress_ms_ = 0;
  bool is_writing_ = false;
  bool is_abandoned_ = false;
  std::thread thread_;
};

}  // namespace redoubt::terminal
