#pragma once

#include <map>

#include "gateway/http/http2_stream.h"
#include "gateway/limits.h"

struct nghttp2_session;
namespace redoubt::gateway {

// How much of a body a peer may send ahead of its reader.
constexpr size_t kHttp2Window = 256 * kKiB;

// An HTTP/2 connection with the sandbox or with a server, on nghttp2. Its streams keep it alive.
class Http2Connection : public std::enable_shared_from_this<Http2Connection> {
 public:
  using RequestHandler = std::function<void(std::unique_ptr<HttpStream>)>;

  // With a handler, the peer is a client; without, a server.
  Http2Connection(Scheduler& scheduler, std::unique_ptr<Connection> connection,
                  Budget& window_budget, RequestHandler on_request);
  Http2Connection(const Http2Connection&) = delete;
  Http2Connection& operator=(const Http2Connection&) = delete;
  ~Http2Connection();

  // Reads and writes until the connection ends, or has been idle for too long.
  static Task<> run(std::shared_ptr<Http2Connection> self);

  // With a server.
  bool is_open() const;
  bool has_room() const;
  // False where it still has streams.
  bool abort_if_idle();
  std::unique_ptr<HttpStream> open_stream();

  // For its streams.
  Scheduler& scheduler() const { return scheduler_; }
  Budget& window_budget() const { return window_budget_; }
  bool is_with_client() const { return on_request_ != nullptr; }
  Result<int32_t> submit_head(Http2Stream& stream, int32_t id, net::MessageHead head);
  void note_outgoing(int32_t id);
  void note_consumed(int32_t id, size_t bytes);
  void set_window(int32_t id, size_t bytes);
  void release(int32_t id, bool resets, bool without_error);

 private:
  struct Callbacks;

  Task<> read_frames();
  Task<> write_frames();
  void dispatch_requests();
  void watch_idleness();
  void shut_down();
  Http2Stream* stream(int32_t id) const;

  Scheduler& scheduler_;
  std::unique_ptr<Connection> connection_;
  Budget& window_budget_;
  RequestHandler on_request_;
  nghttp2_session* session_ = nullptr;
  Event has_frames_;
  Event writer_ended_;
  bool has_ended_ = false;

  std::map<int32_t, Http2Stream*> streams_;
  size_t streams_in_use_ = 0;
  std::unique_ptr<Http2Stream> arriving_;  // a request whose fields are not yet complete
  std::vector<std::unique_ptr<Http2Stream>> arrived_;
};

}  // namespace redoubt::gateway
