#include "gateway/http/http1_stream.h"

namespace redoubt::gateway {

Http1Stream::Http1Stream(Connection& connection, Peer peer)
    : connection_(connection),
      peer_(peer),
      parser_(peer == Peer::kClient ? net::Http1Parser::Expecting::kRequest
                                    : net::Http1Parser::Expecting::kResponse) {}

Http1Stream::~Http1Stream() {
  if (has_begun_ && !has_written_all_) connection_.reset_on_close();
}

Task<Result<net::MessageHead>> Http1Stream::read_head() {
  using enum net::Http1Parser::Expecting;
  if (peer_ == Peer::kServer && is_head_request_) parser_ = net::Http1Parser(kResponseWithoutBody);
  Result<bool> arrived = co_await connection_.read_head(parser_);
  CO_CHECK(arrived);
  if (!*arrived)
    co_return Failure(Error{.message = "the connection was closed without a reply",
                            .kind = has_heard_ ? ErrorKind::kOther : ErrorKind::kNoReply});
  has_heard_ = true;
  net::MessageHead& head = parser_.head();
  is_reading_chunks_ = head.framing == net::Framing::kChunked;
  if (peer_ == Peer::kClient) {
    is_head_request_ = head.method == "HEAD";
    is_version_1_0_ = head.is_version_1_0;
    keeps_alive_ = head.keep_alive;
  } else if (head.status < 100) {
    co_return fail("the server's status is not valid");
  } else if (head.status < 200) {
    // Nothing has been read of the reply itself.
    co_return std::exchange(parser_, net::Http1Parser(kResponse)).head();
  } else {
    keeps_alive_ = keeps_alive_ && head.keep_alive;
  }
  // The parser needs no more of it than its framing, which a move leaves.
  co_return std::move(head);
}

Task<Result<std::string_view>> Http1Stream::read_body() {
  return connection_.read_body(parser_);
}

// Of a chunked body, the unread bytes may be no more than a chunk's header.
bool Http1Stream::has_body_at_hand() const {
  return parser_.is_done() || (!is_reading_chunks_ && connection_.has_unread());
}

bool Http1Stream::keeps_back(std::string_view bytes) {
  const bool fits = is_gathering_ && gathered_.size() + bytes.size() <= kMaxGatheredSize;
  if (fits) gathered_ += bytes;
  return fits;
}

Task<Result<>> Http1Stream::write(std::string_view bytes) {
  return gathered_.empty() ? connection_.write(bytes) : write_after_gathered(bytes);
}

Task<Result<>> Http1Stream::write_after_gathered(std::string_view bytes) {
  Result<> sent = co_await send_gathered();
  CO_CHECK(sent);
  co_return co_await connection_.write(bytes);
}

Task<Result<>> Http1Stream::send_gathered() {
  is_gathering_ = false;
  const std::string bytes = std::exchange(gathered_, {});
  const Result<> written = co_await connection_.write(bytes);
  has_written_all_ = has_written_all_ && written;
  co_return written;
}

void Http1Stream::fit_reply(net::MessageHead& head) {
  if (head.framing == net::Framing::kChunked || head.framing == net::Framing::kUntilClose) {
    head.framing = is_version_1_0_ ? net::Framing::kUntilClose : net::Framing::kChunked;
  } else if (head.framing == net::Framing::kNoBody && !is_head_request_ && head.status != 204 &&
             head.status != 304) {
    head.framing = net::Framing::kLength;
    head.length = 0;
  }
  keeps_alive_ =
      keeps_alive_ && head.framing != net::Framing::kUntilClose && !head.headers.has("connection");
  if (!keeps_alive_) head.headers.set("Connection", "close");
  if (keeps_alive_ && is_version_1_0_) head.headers.set("Connection", "keep-alive");
}

void Http1Stream::fit_request(net::MessageHead& head) {
  is_head_request_ = head.method == "HEAD";
  const bool expects_body = head.method == "POST" || head.method == "PUT" || head.method == "PATCH";
  const bool has_body = head.framing == net::Framing::kChunked || head.length > 0;
  if (expects_body && head.framing == net::Framing::kNoBody) head.framing = net::Framing::kLength;
  // A server that ignores an unexpected body would take it for the next request.
  keeps_alive_ = expects_body || !has_body;
  if (!keeps_alive_) head.headers.set("Connection", "close");
  if (head.headers.has("te")) head.headers.add("Connection", "TE");
}

Task<Result<>> Http1Stream::write_head(net::MessageHead head) {
  const bool is_interim = peer_ == Peer::kClient && head.status < 200;
  if (is_interim && is_version_1_0_) co_return Result<>();
  const bool ends_message = !is_interim && head.framing == net::Framing::kNoBody;
  if (peer_ == Peer::kServer) fit_request(head);
  if (peer_ == Peer::kClient && !is_interim) fit_reply(head);
  framing_ = head.framing;
  unwritten_ = head.length;
  has_begun_ = !is_interim;
  const std::string bytes = net::serialize_head(head);
  if (is_gathering_ && head.length < kMaxGatheredSize)
    gathered_.reserve(bytes.size() + head.length);
  Result<> written;
  if (!keeps_back(bytes)) written = co_await write(bytes);
  has_written_all_ = written && ends_message;
  co_return written;
}

Task<Result<>> Http1Stream::write_body(std::string_view piece) {
  std::string chunk;
  if (framing_ == net::Framing::kChunked) {
    chunk = net::serialize_chunk(piece);
    piece = chunk;
  } else if (framing_ != net::Framing::kUntilClose && piece.size() > unwritten_) {
    co_return fail("the body is longer than was declared");
  } else {
    unwritten_ -= piece.size();
  }
  if (keeps_back(piece)) co_return Result<>();
  co_return co_await write(piece);
}

Task<Result<>> Http1Stream::write_end(const net::Headers& trailers) {
  if (framing_ == net::Framing::kLength && unwritten_ > 0)
    co_return fail("the body is shorter than was declared");
  const std::string bytes =
      framing_ == net::Framing::kChunked ? net::serialize_last_chunk(trailers) : "";
  Result<> written;
  if (!keeps_back(bytes)) written = co_await write(bytes);
  has_written_all_ = written.has_value();
  co_return written;
}

Task<HttpStream::Departure> Http1Stream::await_departure() {
  const Result<std::string_view> next = co_await connection_.preview();
  if (!next) co_return next.error().errno_value == ETIMEDOUT ? Departure::kNone : Departure::kGone;
  co_return next->empty() ? Departure::kHalfClosed : Departure::kNone;
}

bool Http1Stream::half_close() {
  keeps_alive_ = false;
  connection_.finish_writing();
  return true;
}

Connection* Http1Stream::take_over() {
  keeps_alive_ = false;
  return &connection_;
}

}  // namespace redoubt::gateway
