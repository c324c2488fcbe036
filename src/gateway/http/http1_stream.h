#pragma once

#include "gateway/http/stream.h"

namespace redoubt::gateway {

// The next request and reply on an HTTP/1 connection.
class Http1Stream : public HttpStream {
 public:
  enum class Peer : uint8_t { kClient, kServer };
  Http1Stream(Connection& connection, Peer peer);
  ~Http1Stream() override;

  Task<Result<net::MessageHead>> read_head() override;
  Task<Result<std::string_view>> read_body() override;
  bool has_read_all() const override { return parser_.has_head() && parser_.is_done(); }
  bool has_body_at_hand() const override;
  const net::Headers& trailers() const override { return parser_.trailers(); }

  Task<Result<>> write_head(net::MessageHead head) override;
  Task<Result<>> write_body(std::string_view piece) override;
  Task<Result<>> write_end(const net::Headers& trailers) override;

  void gather() override { is_gathering_ = true; }
  bool is_gathering() const override { return is_gathering_; }
  Task<Result<>> send_gathered() override;

  Task<Departure> await_departure() override;
  bool has_hung_up() const override { return connection_.has_hung_up(); }
  bool half_close() override;
  void interrupt() override { connection_.socket().expire_now(); }
  void resume() override { connection_.socket().expire_after(-1); }
  Connection* take_over() override;

  // Whether the connection can carry another.
  bool can_go_on() const { return keeps_alive_ && has_written_all_ && has_read_all(); }

 private:
  void fit_reply(net::MessageHead& head);
  void fit_request(net::MessageHead& head);
  bool keeps_back(std::string_view bytes);
  Task<Result<>> write(std::string_view bytes);
  Task<Result<>> write_after_gathered(std::string_view bytes);

  Connection& connection_;
  Peer peer_;
  net::Http1Parser parser_;
  bool is_head_request_ = false;
  bool is_version_1_0_ = false;
  bool keeps_alive_ = false;
  bool has_heard_ = false;
  bool is_reading_chunks_ = false;

  // Of the message that is being written.
  net::Framing framing_ = net::Framing::kNoBody;
  uint64_t unwritten_ = 0;
  bool has_begun_ = false;
  bool has_written_all_ = false;
  bool is_gathering_ = false;
  std::string gathered_;
};

}  // namespace redoubt::gateway
