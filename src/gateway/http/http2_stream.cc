#include "gateway/http/http2_stream.h"

#include "gateway/http/http2_connection.h"
#include "net/http2_fields.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kMaxHeadsWaiting = 16;
// As RFC 9113 counts the size of a field.
constexpr size_t kFieldOverhead = 32;
// A long download gets a window that fills a fast and distant link, while there is memory for it.
constexpr size_t kWideWindow = 8 * kMiB;

}  // namespace

Http2Stream::Http2Stream(std::shared_ptr<Http2Connection> connection, int32_t id)
    : connection_(std::move(connection)),
      id_(id),
      readable_(connection_->scheduler()),
      writable_(connection_->scheduler()),
      wide_window_(connection_->window_budget()) {}

Http2Stream::~Http2Stream() {
  // Only a reply that is whole may tell the peer, without an error, to send no more.
  const bool is_whole = has_sent_end_ && has_peer_ended_;
  connection_->release(id_, !closed_ && !is_whole, has_sent_end_ && connection_->is_with_client());
}

Result<> Http2Stream::check_alive() const {
  if (is_interrupted_) return fail_with_errno(ETIMEDOUT, "gave up waiting");
  if (closed_) return Failure(*closed_);
  return {};
}

Task<Result<net::MessageHead>> Http2Stream::read_head() {
  while (heads_.empty()) {
    Result<> alive = check_alive();
    CO_CHECK(alive);
    co_await readable_.wait();
  }
  Result<net::MessageHead> head = std::move(heads_.front());
  heads_.erase(heads_.begin());
  co_return head;
}

Task<Result<std::string_view>> Http2Stream::read_body() {
  while (arrived_.empty() && !has_peer_ended_) {
    Result<> alive = check_alive();
    CO_CHECK(alive);
    co_await readable_.wait();
  }
  piece_.clear();
  piece_.swap(arrived_);
  bytes_read_ += piece_.size();
  connection_->note_consumed(id_, piece_.size());
  if (bytes_read_ >= kHttp2Window && wide_window_.size() == 0 && !connection_->is_with_client() &&
      wide_window_.grow(kWideWindow)) {
    connection_->set_window(id_, kWideWindow);
  }
  co_return std::string_view(piece_);
}

void Http2Stream::ignore_body() {
  ignores_body_ = true;
  std::string().swap(arrived_);
}

Task<Result<>> Http2Stream::flush() {
  if (!has_sent_end_) connection_->note_outgoing(id_);
  while (has_outgoing() || is_ending_ != has_sent_end_) {
    Result<> alive = check_alive();
    if (!alive) {
      outgoing_ = {};
      // A client that has the declared length need not wait for END_STREAM, and curl does not.
      const bool is_delivered = closed_ && connection_->is_with_client() && untaken_ == 0U;
      co_return is_delivered ? Result<>() : alive;
    }
    co_await writable_.wait();
  }
  co_return Result<>();
}

Task<Result<>> Http2Stream::write_head(net::MessageHead head) {
  Result<> alive = check_alive();
  CO_CHECK(alive);
  const bool is_interim = head.status != 0 && head.status < 200;
  is_ending_ = !is_interim && head.framing == net::Framing::kNoBody;
  if (head.framing == net::Framing::kLength && head.length > 0) untaken_ = head.length;
  Result<int32_t> id = connection_->submit_head(*this, id_, std::move(head));
  CO_CHECK(id);
  id_ = *id;
  // A server may hang up at any time, which is then for read_head to find.
  if (!connection_->is_with_client()) co_return Result<>();
  co_return co_await flush();
}

Task<Result<>> Http2Stream::write_body(std::string_view piece) {
  if (!is_gathering_ || gathered_.size() + piece.size() > kMaxGatheredSize) {
    outgoing_ = piece;
    co_return co_await flush();
  }
  Result<> alive = check_alive();
  CO_CHECK(alive);
  gathered_ += piece;
  co_return Result<>();
}

Task<Result<>> Http2Stream::write_end(const net::Headers& trailers) {
  outgoing_trailers_ = net::regular_fields(trailers);
  is_ending_ = true;
  return flush();
}

Task<Result<>> Http2Stream::send_gathered() {
  is_gathering_ = false;
  return flush();
}

Task<HttpStream::Departure> Http2Stream::await_departure() {
  while (check_alive()) co_await readable_.wait();
  co_return closed_ && !has_sent_end_ ? Departure::kGone : Departure::kNone;
}

void Http2Stream::interrupt() {
  is_interrupted_ = true;
  readable_.set();
  writable_.set();
}

void Http2Stream::on_field(std::string_view name, std::string_view value) {
  fields_size_ += name.size() + value.size() + kFieldOverhead;
  if (fields_size_ <= net::kMaxHeadSize) fields_.add(name, value);
}

void Http2Stream::on_fields_complete(bool ends_stream) {
  net::Headers fields = std::exchange(fields_, {});
  const bool is_too_large = std::exchange(fields_size_, 0) > net::kMaxHeadSize;
  if (has_final_head_) {
    trailers_ = std::move(fields);
  } else if (is_too_large) {
    heads_.emplace_back(net::fail_head_too_large());
    has_final_head_ = true;
  } else {
    Result<net::MessageHead> head = net::head_from_fields(std::move(fields), !ends_stream);
    has_final_head_ = !head || head->status == 0 || head->status >= 200;
    if (has_final_head_ || heads_.size() < kMaxHeadsWaiting) heads_.push_back(std::move(head));
  }
  readable_.set();
}

void Http2Stream::on_data(std::string_view bytes) {
  if (!ignores_body_) arrived_ += bytes;
  readable_.set();
}

void Http2Stream::on_peer_ended() {
  has_peer_ended_ = true;
  readable_.set();
}

void Http2Stream::on_sent_end() {
  has_sent_end_ = true;
  writable_.set();
}

void Http2Stream::on_closed(Error cause) {
  if (has_final_head_) cause.kind = ErrorKind::kOther;
  if (!closed_) closed_ = std::move(cause);
  readable_.set();
  writable_.set();
}

size_t Http2Stream::take_outgoing(char* into, size_t room) {
  const size_t first = gathered_.copy(into, room);
  gathered_.erase(0, first);
  const size_t second = outgoing_.copy(into + first, room - first);
  outgoing_.remove_prefix(second);
  const size_t taken = first + second;
  if (untaken_) *untaken_ -= taken;
  if (taken > 0 && !has_outgoing()) writable_.set();
  return taken;
}

}  // namespace redoubt::gateway
