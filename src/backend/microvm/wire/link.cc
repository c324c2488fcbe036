#include "backend/microvm/wire/link.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/file.h"

namespace redoubt::backend {

Link::Link(Fd fd, Kind kind) : channel_(std::move(fd)), kind_(kind) {
  state_ = set_nonblocking(channel_.fd());
  is_socket_ = S_ISSOCK(file_status(channel_.fd()).value_or(FileStatus{}).st_mode);
}

// Descriptors are taken in order, so each may go ahead of its frame, with any one byte.
ssize_t Link::write_some() {
  if (!is_socket_) return write(channel_.fd(), &outgoing_[sent_], backlog());
  if (outgoing_descriptors_.empty())
    return ::send(channel_.fd(), &outgoing_[sent_], backlog(), MSG_NOSIGNAL);
  const auto sent =
      channel_.send_bytes({&outgoing_[sent_], 1}, {outgoing_descriptors_.front().get()});
  errno = sent ? 0 : sent.error().errno_value;
  if (errno != EAGAIN) outgoing_descriptors_.pop_front();
  return sent ? 1 : -1;
}

void Link::flush() {
  while (backlog() > 0) {
    const ssize_t count = write_some();
    if (count < 0 && errno == EAGAIN) break;
    // After a write error the output is dropped. What the peer sent before it closed can still be
    // read, and then the end of the stream.
    sent_ += count < 0 ? backlog() : count;
  }
  if (sent_ >= backlog()) outgoing_.erase(0, std::exchange(sent_, 0));
}

void Link::arm(EventLoop& loop, bool wants_frames, const EventLoop::Handler& then) {
  const int events = (wants_frames ? POLLIN : 0) | (backlog() > 0 ? POLLOUT : 0);
  // This is called at every turn, and a new watch takes three system calls.
  if (std::exchange(armed_events_, events) == events) return;
  if (events == 0) {
    disarm(loop);
    return;
  }
  const auto move = [this, wants_frames, then] {
    if (wants_frames && state_) {
      const Result<> done = kind_ == Kind::kBytesOnly ? read_bytes() : read_with_descriptors();
      if (!done && done.error().errno_value != EAGAIN) state_ = done;
    }
    if (then) then();
  };
  loop.watch(channel_.fd(), move, static_cast<short>(events));
}

void Link::disarm(EventLoop& loop) {
  loop.forget(channel_.fd());
  armed_events_ = 0;
}

// A virtio port gives a page at a time, so a shorter read means that it has no more.
Result<> Link::read_bytes() {
  constexpr size_t kPage = 4 * kKiB;
  std::array<char, 64 * kKiB> buffer;
  for (size_t total = 0; total < 4 * buffer.size();) {
    const ssize_t count = read(channel_.fd(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno == ECONNRESET))
      return fail_with_errno(EPIPE, "the channel has closed");
    TRY(check(count, "cannot read the channel"));
    incoming_.add({buffer.data(), static_cast<size_t>(count)});
    if (static_cast<size_t>(count) < kPage) break;
    total += count;
  }
  return {};
}

Result<> Link::read_with_descriptors() {
  for (const ipc::Frame& frame : TRY(channel_.receive_ready()))
    incoming_.add(ipc::make_frame(frame.type, frame.payload));
  for (Fd& fd : channel_.take_descriptors()) descriptors_.push_back(std::move(fd));
  return {};
}

Result<std::optional<ipc::Frame>> Link::next() {
  auto frame = TRY(incoming_.next());
  if (!frame && !state_) return Failure(state_.error());
  return frame;
}

Result<Fd> Link::take_descriptor() {
  if (descriptors_.empty()) return fail("a descriptor was not received");
  Fd first = std::move(descriptors_.front());
  descriptors_.pop_front();
  return first;
}

}  // namespace redoubt::backend
