#pragma once

#include "gateway/http/stream.h"
#include "gateway/io/budget.h"

namespace redoubt::gateway {

class Http2Connection;

class Http2Stream : public HttpStream {
 public:
  // A stream to a server gets its id when its head is written.
  Http2Stream(std::shared_ptr<Http2Connection> connection, int32_t id);
  ~Http2Stream() override;

  Task<Result<net::MessageHead>> read_head() override;
  Task<Result<std::string_view>> read_body() override;
  void ignore_body() override;
  bool has_read_all() const override {
    return has_peer_ended_ && heads_.empty() && arrived_.empty();
  }
  bool has_body_at_hand() const override { return has_peer_ended_ || !arrived_.empty(); }
  const net::Headers& trailers() const override { return trailers_; }

  Task<Result<>> write_head(net::MessageHead head) override;
  Task<Result<>> write_body(std::string_view piece) override;
  Task<Result<>> write_end(const net::Headers& trailers) override;

  void gather() override { is_gathering_ = true; }
  bool is_gathering() const override { return is_gathering_; }
  Task<Result<>> send_gathered() override;

  Task<Departure> await_departure() override;
  bool has_hung_up() const override { return closed_.has_value(); }
  void interrupt() override;
  void resume() override { is_interrupted_ = false; }

  // What its connection tells it.
  void on_field(std::string_view name, std::string_view value);
  void on_fields_complete(bool ends_stream);
  void on_data(std::string_view bytes);
  void on_peer_ended();
  void on_sent_end();
  void on_closed(Error cause);

  // What its connection asks of it: the next bytes of the body, and whether they are the last.
  size_t take_outgoing(char* into, size_t room);
  bool is_ending() const { return is_ending_ && !has_outgoing(); }
  const net::Headers& outgoing_trailers() const { return outgoing_trailers_; }

 private:
  Result<> check_alive() const;
  bool has_outgoing() const { return !gathered_.empty() || !outgoing_.empty(); }
  Task<Result<>> flush();

  std::shared_ptr<Http2Connection> connection_;
  int32_t id_;
  Event readable_;
  Event writable_;
  std::optional<Error> closed_;
  bool is_interrupted_ = false;

  net::Headers fields_;
  size_t fields_size_ = 0;
  std::vector<Result<net::MessageHead>> heads_;
  bool has_final_head_ = false;
  std::string arrived_;
  bool ignores_body_ = false;
  std::string piece_;
  uint64_t bytes_read_ = 0;
  Budget::Share wide_window_;
  net::Headers trailers_;
  bool has_peer_ended_ = false;

  bool is_gathering_ = false;
  std::string gathered_;             // small pieces, which their writer has not waited for
  std::string_view outgoing_;        // what follows those
  std::optional<uint64_t> untaken_;  // of a body whose length was declared
  net::Headers outgoing_trailers_;
  bool is_ending_ = false;
  bool has_sent_end_ = false;
};

}  // namespace redoubt::gateway
