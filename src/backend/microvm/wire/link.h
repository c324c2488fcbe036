#pragma once

#include <deque>

#include "base/event_loop.h"
#include "ipc/channel.h"

namespace redoubt::backend {

// Frames over a non-blocking descriptor.
class Link {
 public:
  // Whether descriptors are accepted from the other side.
  enum class Kind : uint8_t { kBytesOnly, kWithDescriptors };
  Link(Fd fd, Kind kind);

  template <typename Message>
  void send(const Message& message) {
    outgoing_ += ipc::encode(message);
  }
  template <typename Message>
  void send(const Message& message, Fd descriptor) {
    send(message);
    outgoing_descriptors_.push_back(std::move(descriptor));
  }
  void pass_on(const ipc::Frame& frame) { outgoing_ += ipc::make_frame(frame.type, frame.payload); }
  // The bytes that the other side has yet to take.
  size_t backlog() const { return outgoing_.size() - sent_; }
  void flush();

  // Has the loop wake when there is something to read or room to flush, and call `then`, which
  // must be the same until `disarm`.
  void arm(EventLoop& loop, bool wants_frames, const EventLoop::Handler& then = {});
  void disarm(EventLoop& loop);
  // Nothing until a whole frame has arrived. A failure comes after the last of them.
  Result<std::optional<ipc::Frame>> next();
  // The descriptor that was passed with the current frame.
  Result<Fd> take_descriptor();

 private:
  ssize_t write_some();
  Result<> read_bytes();
  Result<> read_with_descriptors();

  ipc::Channel channel_;
  Kind kind_;
  bool is_socket_ = false;
  ipc::FrameBuffer incoming_;
  std::deque<Fd> descriptors_;
  std::string outgoing_;
  std::deque<Fd> outgoing_descriptors_;
  size_t sent_ = 0;
  int armed_events_ = 0;
  Result<> state_;
};

}  // namespace redoubt::backend
