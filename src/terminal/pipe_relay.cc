#include "terminal/pipe_relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

#include "base/file.h"
#include "terminal/stalled_output.h"

namespace redoubt::terminal {
namespace {

using Buffer = std::array<char, 65536>;
constexpr size_t kMaxTeeBytes = 64 * kKiB;
// Output beyond a pipe's capacity must come from a process that the command has left behind.
constexpr size_t kMostAfterEnd = 2 * kMiB;

Fd reader_of(const Fd& pipe) {
  return open_file(proc_path(pipe.get()), O_RDONLY | O_NONBLOCK).value_or(Fd());
}

// Capped at what was sent: a sandbox can write to its own input pipe, and must not rewind standard
// input any further, since that may be a script that the user's shell is running.
size_t unread_in(const Fd& reader, size_t sent) {
  int unread = 0;
  ioctl(reader.get(), FIONREAD, &unread);
  return std::min<size_t>(unread, sent);
}

}  // namespace

Result<std::unique_ptr<PipeRelay>> PipeRelay::start(Fd input, Fd output, Fd errors) {
  std::unique_ptr<PipeRelay> relay(new PipeRelay);
  relay->stop_ = TRY(make_pipe());
  for (const Fd* pipe : {&input, &output, &errors}) {
    if (*pipe) TRY(set_nonblocking(pipe->get()));
  }
  auto& threads = relay->threads_;
  if (input) threads.emplace_back(&PipeRelay::relay_input, relay.get(), std::move(input));
  if (output) relay->start_output(std::move(output), STDOUT_FILENO);
  if (errors) relay->start_output(std::move(errors), STDERR_FILENO);
  return relay;
}

void PipeRelay::start_output(Fd pipe, int destination) {
  const std::scoped_lock starting(outputs_mutex_);
  threads_.emplace_back([this, pipe = std::move(pipe), destination]() mutable {
    relay_output(std::move(pipe), destination);
    const std::scoped_lock ending(outputs_mutex_);
    --outputs_flowing_;
    output_ended_.notify_one();
  });
  ++outputs_flowing_;
}

void PipeRelay::begin_finishing() {
  is_finishing_ = true;
  pause_output(false);
  stop_.second.close();
}

bool PipeRelay::drain(int milliseconds) {
  begin_finishing();
  std::unique_lock lock(outputs_mutex_);
  return output_ended_.wait_for(lock, std::chrono::milliseconds(milliseconds),
                                [this] { return outputs_flowing_ == 0; });
}

void PipeRelay::interrupt_writes() {
  for (std::thread& thread : threads_) interrupt_write(thread);
}

Result<> PipeRelay::finish() {
  begin_finishing();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  if (output_error_ != 0)
    return fail_with_errno(output_error_, "cannot write the command's output");
  return {};
}

void PipeRelay::pause_output(bool is_paused) {
  is_paused_ = is_paused;
  is_paused_.notify_all();
}

bool PipeRelay::wait_unless_stopped(int fd, short events) const {
  std::array<pollfd, 2> waits{
      {{.fd = fd, .events = events}, {.fd = stop_.first.get(), .events = POLLIN}}};
  TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1));
  return waits[1].revents == 0;
}

// What the command does not read is left for the next reader where that can be done, so that
// `while read line; do redoubt run ...; done` sees every line.
void PipeRelay::relay_input(Fd pipe) const {
  const mode_t type = file_status(STDIN_FILENO).value_or(FileStatus{}).st_mode;
  if (S_ISFIFO(type) && !tee_piped_input(pipe)) return;
  copy_input(std::move(pipe), S_ISREG(type));
}

// A pipe cannot be rewound, so each piece is first copied to the command with tee(2), and consumed
// only once the command has read it. That is slow, so it stops after a while. Returns false if the
// sandbox has ended.
bool PipeRelay::tee_piped_input(const Fd& pipe) const {
  // With a capacity of one page, the pipe polls as writable only when it is empty.
  const int capacity = fcntl(pipe.get(), F_GETPIPE_SZ);
  const Fd sink = open_file("/dev/null", O_WRONLY).value_or(Fd());
  if (!sink || fcntl(pipe.get(), F_SETPIPE_SZ, 1) < 0) return true;
  const Fd reader = reader_of(pipe);
  for (size_t teed = 0; teed < kMaxTeeBytes;) {
    if (!wait_unless_stopped(STDIN_FILENO, POLLIN)) return false;
    const ssize_t count = tee(STDIN_FILENO, pipe.get(), kMaxTeeBytes, SPLICE_F_NONBLOCK);
    if (count == 0 || (count < 0 && errno != EAGAIN)) break;
    const bool goes_on = wait_unless_stopped(pipe.get(), POLLOUT);
    const size_t shown = std::max<ssize_t>(count, 0);
    const size_t taken = goes_on ? shown : shown - unread_in(reader, shown);
    // Unlike read, a non-blocking splice does not wait if another reader has taken the bytes first.
    ignore_failure(splice(STDIN_FILENO, nullptr, sink.get(), nullptr, taken, SPLICE_F_NONBLOCK));
    if (!goes_on) return false;
    teed += shown;
  }
  fcntl(pipe.get(), F_SETPIPE_SZ, capacity);
  return true;
}

void PipeRelay::copy_input(Fd pipe, bool is_file) const {
  const Fd reader = is_file ? reader_of(pipe) : Fd();
  Buffer buffer;
  std::string_view unsent;
  size_t sent = 0;
  while (wait_unless_stopped(unsent.empty() ? STDIN_FILENO : pipe.get(),
                             unsent.empty() ? POLLIN : POLLOUT)) {
    const ssize_t count = unsent.empty() ? read(STDIN_FILENO, buffer.data(), buffer.size())
                                         : write(pipe.get(), unsent.data(), unsent.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count <= 0) break;
    if (!unsent.empty()) sent += count;
    unsent = unsent.empty() ? std::string_view(buffer.data(), count) : unsent.substr(count);
  }
  pipe.close();
  if (!reader) return;
  wait_for(stop_.first.get(), POLLIN, -1);
  lseek(STDIN_FILENO, -static_cast<off_t>(unread_in(reader, sent) + unsent.size()), SEEK_CUR);
}

// Closing the pipe when the reader has gone gives the command the SIGPIPE that it expects.
void PipeRelay::relay_output(Fd pipe, int destination) {
  Buffer buffer;
  size_t after_end = 0;
  for (bool stopping = false; after_end < kMostAfterEnd;) {
    const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
    if (count > 0) is_paused_.wait(true);
    if (count > 0 && is_finishing_) after_end += count;
    if (count == 0 || (count < 0 && stopping)) return;
    if (count < 0) {
      stopping = !wait_unless_stopped(pipe.get(), POLLIN);
    } else if (auto written = write_all(destination, {buffer.data(), static_cast<size_t>(count)});
               !written) {
      if (written.error().errno_value != EPIPE) output_error_ = written.error().errno_value;
      closed_ |= destination;
      return;
    }
  }
}

}  // namespace redoubt::terminal
