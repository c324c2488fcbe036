#pragma once

#include <array>
#include <optional>

#include "base/fd.h"
#include "frontends/http/worker/client_stream.h"
#include "frontends/http/worker/timeout.h"

namespace redoubt::http {

// The worker's end of one request's channel to the server.
class RequestChannel : public std::enable_shared_from_this<RequestChannel> {
 public:
  RequestChannel(const asio::any_io_executor& executor, Fd socket);

  // `then` is called only if the server has taken the messages.
  void send(std::string messages, bool ends_request, std::function<void()> then);
  // A message that has already been read, if there is one.
  std::optional<ipc::Frame> next();
  // `done` is given false once the channel has closed.
  void read_more(std::function<void(bool)> done);

  // Tells the server, though not before it has had the chance to read the rest of the request:
  // a client may shut down its sending side and still wait for the reply.
  void note_client_gone();
  void close();

 private:
  void shut_down_sending();

  Socket socket_;
  Timeout stall_timeout_;
  ipc::FrameBuffer received_;
  std::array<char, kPieceSize> block_;
  bool has_sent_request_ = false;
  bool is_client_gone_ = false;
};

}  // namespace redoubt::http
