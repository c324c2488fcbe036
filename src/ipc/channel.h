#pragma once

#include <string_view>
#include <vector>

#include "base/fd.h"
#include "ipc/message.h"

namespace redoubt::ipc {

// Messages over a Unix stream socket.
class Channel {
 public:
  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  template <typename Message>
  Result<> send(const Message& message, const std::vector<int>& descriptors = {}) {
    return send_bytes(encode(message), descriptors);
  }
  Result<> send_bytes(std::string_view bytes, const std::vector<int>& descriptors);

  // Waits for the next message, which must be of this type or else Failed.
  template <typename Message>
  Result<Message> receive() {
    const Frame frame = TRY(receive_frame());
    if (frame.type == Failed::kType) return Failure(TRY(decode<Failed>(frame)).error());
    return decode<Message>(frame);
  }
  Result<Frame> receive_frame();

  // For an event loop: reads once, and gives every frame that is now whole. The end of the stream
  // is the error EPIPE.
  Result<std::vector<Frame>> receive_ready();
  // The whole frames that an earlier read has left over.
  Result<std::vector<Frame>> buffered_frames();

  // The descriptors that have arrived since the last call.
  std::vector<Fd> take_descriptors() { return std::exchange(descriptors_, {}); }

 private:
  Result<> read_more();

  Fd socket_;
  FrameBuffer frames_;
  std::vector<Fd> descriptors_;
};

}  // namespace redoubt::ipc
