#include "workspace/worker_messages.h"

namespace redoubt::workspace::protocol {
namespace {

constexpr uint8_t kPieceType = 254;
constexpr size_t kPieceSize = kMiB;
// Above the most that git may print.
constexpr size_t kLongestMessage = 1100 * kMiB;

}  // namespace

Result<> LongChannel::send_frame(const ipc::Frame& frame, const std::vector<int>& descriptors) {
  std::string_view rest = frame.payload;
  for (; rest.size() > kPieceSize; rest.remove_prefix(kPieceSize))
    TRY(channel_.send_bytes(ipc::make_frame(kPieceType, rest.substr(0, kPieceSize)), {}));
  return channel_.send_bytes(ipc::make_frame(frame.type, rest), descriptors);
}

Result<ipc::Frame> LongChannel::receive_frame() {
  ipc::Frame whole{.type = kPieceType};
  while (whole.type == kPieceType) {
    const ipc::Frame piece = TRY(channel_.receive_frame());
    if (whole.payload.size() + piece.payload.size() > kLongestMessage)
      return fail(ErrorKind::kTooLarge, "the workspace worker has sent too long a message");
    whole.type = piece.type;
    whole.payload += piece.payload;
  }
  return whole;
}

Fd LongChannel::take_descriptor() {
  std::vector<Fd> all = channel_.take_descriptors();
  return all.empty() ? Fd() : std::move(all[0]);
}

}  // namespace redoubt::workspace::protocol
