#include "image/unpack/worker_link.h"

#include <poll.h>
#include <sys/socket.h>

namespace redoubt::image {
namespace {

constexpr int kWaitMs = 100;

}  // namespace

Result<> WorkerLink::send_bytes(std::string_view bytes, const OnWait& on_wait) {
  const int socket = worker_.channel().fd();
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) return await_failure(on_wait);
    if (sent < 0 && errno != EAGAIN) return fail_errno("cannot send a message");
    if (sent < 0) {
      wait_for(socket, POLLOUT, kWaitMs);
    } else {
      bytes.remove_prefix(sent);
    }
    TRY(on_wait());
  }
  return {};
}

Result<ipc::Frame> WorkerLink::receive_frame(const OnWait& on_wait) {
  while (frames_.empty()) {
    if (!wait_for(worker_.channel().fd(), POLLIN, kWaitMs)) {
      TRY(on_wait());
      continue;
    }
    auto arrived = worker_.channel().receive_ready();
    if (!arrived) return Failure(worker_.explain(arrived.error()));
    frames_.assign(std::make_move_iterator(arrived->begin()),
                   std::make_move_iterator(arrived->end()));
  }
  ipc::Frame frame = std::move(frames_.front());
  frames_.pop_front();
  return frame;
}

Failure WorkerLink::await_failure(const OnWait& on_wait) {
  return Failure(receive<ipc::Failed>(on_wait).error());
}

bool WorkerLink::is_readable() {
  return !frames_.empty() || wait_for(worker_.channel().fd(), POLLIN, 0);
}

}  // namespace redoubt::image
