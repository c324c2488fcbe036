#include "terminal/queued_writer.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "terminal/stalled_output.h"

namespace redoubt::terminal {
namespace {

// A blocking write shows no progress until all of it is done.
constexpr size_t kLargestWrite = 4096;
constexpr int kRetryMs = 20;

}  // namespace

uint64_t QueuedWriter::add(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) last_progress_ms_ = steady_clock_ms();
  if (!is_abandoned_) queue_ += bytes;
  changed_.notify_all();
  return written_ + queue_.size();
}

bool QueuedWriter::has_written(uint64_t position) const {
  const std::scoped_lock lock(mutex_);
  return written_ >= position;
}

size_t QueuedWriter::unwritten() const {
  const std::scoped_lock lock(mutex_);
  return queue_.size();
}

bool QueuedWriter::is_stalled_for(int milliseconds) const {
  const std::scoped_lock lock(mutex_);
  return !queue_.empty() && steady_clock_ms() - last_progress_ms_ >= milliseconds;
}

bool QueuedWriter::await_written(int stall_ms) {
  std::unique_lock lock(mutex_);
  while (!queue_.empty()) {
    const int64_t left_ms = last_progress_ms_ + stall_ms - steady_clock_ms();
    if (left_ms <= 0) return false;
    changed_.wait_for(lock, std::chrono::milliseconds(left_ms));
  }
  return true;
}

void QueuedWriter::await_room(size_t most_unwritten) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.size() <= most_unwritten; });
}

void QueuedWriter::interrupt() {
  interrupt_write(thread_);
}

void QueuedWriter::abandon() {
  std::unique_lock lock(mutex_);
  is_abandoned_ = true;
  queue_.clear();
  changed_.notify_all();
  // Repeated, since the signal may come just before the write begins.
  while (is_writing_) {
    interrupt();
    changed_.wait_for(lock, std::chrono::milliseconds(kRetryMs));
  }
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

// Returns how many bytes are done with. Those that can never be written count too.
size_t QueuedWriter::write_some(std::string_view bytes) const {
  const ssize_t count = write(fd_, bytes.data(), bytes.size());
  if (count >= 0) return static_cast<size_t>(count);
  if (errno != EINTR && errno != EAGAIN) return bytes.size();
  wait_for(fd_, POLLOUT, kRetryMs);
  return 0;
}

void QueuedWriter::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return !queue_.empty() || is_abandoned_; });
    if (is_abandoned_) return;
    const std::string piece = queue_.substr(0, kLargestWrite);
    is_writing_ = true;
    lock.unlock();
    const size_t count = write_some(piece);
    lock.lock();
    is_writing_ = false;
    queue_.erase(0, count);
    written_ += count;
    if (count > 0) last_progress_ms_ = steady_clock_ms();
    changed_.notify_all();
  }
}

}  // namespace redoubt::terminal
