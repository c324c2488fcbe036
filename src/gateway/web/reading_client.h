#pragma once

#include "gateway/http/stream.h"
#include "gateway/web/known_links.h"
#include "gateway/web/reply_links.h"

namespace redoubt::gateway {

// The sandbox's end of a read, as the exchange with the server sees it. It learns the reply's links
// before the sandbox has them. And it hides the sandbox's leaving, which would be a free signal:
// the reply is read on for a while, and so any ordinary page to its end.
class ReadingClient final : public HttpStream {
 public:
  static constexpr int64_t kAbandonedReadMs = 10'000;
  static constexpr size_t kMaxAbandonedSize = 16 * kMiB;

  // `known` is null for a host whose links do not count.
  ReadingClient(Scheduler& scheduler, HttpStream& client, WebUrl url, KnownLinks* known,
                Budget& decoders);

  Task<Result<net::MessageHead>> read_head() override { return client_.read_head(); }
  Task<Result<std::string_view>> read_body() override { return client_.read_body(); }
  bool has_read_all() const override { return client_.has_read_all(); }
  bool has_body_at_hand() const override { return client_.has_body_at_hand(); }
  const net::Headers& trailers() const override { return client_.trailers(); }

  Task<Result<>> write_head(net::MessageHead head) override;
  Task<Result<>> write_body(std::string_view piece) override;
  Task<Result<>> write_end(const net::Headers& trailers) override;
  void gather() override { client_.gather(); }
  bool is_gathering() const override { return !has_gone_ && client_.is_gathering(); }
  Task<Result<>> send_gathered() override;

  Task<Departure> await_departure() override;
  bool has_hung_up() const override { return false; }
  void interrupt() override;
  void resume() override { client_.resume(); }

 private:
  Task<Result<>> unless_gone(Task<Result<>> write);

  Scheduler& scheduler_;
  HttpStream& client_;
  std::optional<ReplyLinks> links_;
  Event is_interrupted_;
  bool is_awaiting_departure_ = false;
  bool has_gone_ = false;
  uint64_t writes_ = 0;  // counts the start and the end of each
  size_t abandoned_size_ = 0;
};

}  // namespace redoubt::gateway
