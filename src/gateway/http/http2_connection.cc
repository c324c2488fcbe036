#include "gateway/http/http2_connection.h"

#include <nghttp2/nghttp2.h>

#include "net/http2_fields.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kWriteBatch = 64 * kKiB;
// A peer that provokes this many frames and reads none is flooding.
constexpr size_t kMaxFramesQueued = 1024;

std::string_view view_of(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// It points into `fields`. nghttp2 copies it.
std::vector<nghttp2_nv> name_values(const net::Headers& fields) {
  const auto bytes_of = [](const std::string& text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  std::vector<nghttp2_nv> list;
  list.reserve(fields.size());
  for (const net::Header& field : fields) {
    // Otherwise the size of one stream's fields would tell whether they repeat another's key.
    const uint8_t flags = field.is_secret ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE;
    list.push_back({bytes_of(field.name), bytes_of(field.value), field.name.size(),
                    field.value.size(), flags});
  }
  return list;
}

}  // namespace

// nghttp2 calls these. None of them destroys a stream or runs another task.
struct Http2Connection::Callbacks {
  static Http2Connection& self(void* pointer) { return *static_cast<Http2Connection*>(pointer); }

  static int on_begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                              void* pointer) {
    Http2Connection& connection = self(pointer);
    if (!connection.is_with_client() || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    // One that nghttp2 refused half-way is still here. Its handler finds it closed.
    if (connection.arriving_) connection.arrived_.push_back(std::move(connection.arriving_));
    connection.arriving_ =
        std::make_unique<Http2Stream>(connection.shared_from_this(), frame->hd.stream_id);
    connection.streams_[frame->hd.stream_id] = connection.arriving_.get();
    return 0;
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                       const uint8_t* name, size_t name_size, const uint8_t* value,
                       size_t value_size, uint8_t /*flags*/, void* pointer) {
    if (Http2Stream* stream = self(pointer).stream(frame->hd.stream_id))
      stream->on_field(view_of(name, name_size), view_of(value, value_size));
    return 0;
  }

  // A server's stray field is dropped, as browsers do. A client's fails its request.
  static int on_invalid_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/,
                               const uint8_t* /*name*/, size_t /*name_size*/,
                               const uint8_t* /*value*/, size_t /*value_size*/, uint8_t /*flags*/,
                               void* pointer) {
    return self(pointer).is_with_client() ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : 0;
  }

  static bool ends_stream(const nghttp2_frame* frame) {
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* pointer) {
    Http2Connection& connection = self(pointer);
    Http2Stream* stream = connection.stream(frame->hd.stream_id);
    if (stream == nullptr) return 0;
    if (frame->hd.type == NGHTTP2_HEADERS) stream->on_fields_complete(ends_stream(frame));
    if (ends_stream(frame)) stream->on_peer_ended();
    if (stream == connection.arriving_.get())
      connection.arrived_.push_back(std::move(connection.arriving_));
    return 0;
  }

  static int on_data(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* bytes,
                     size_t size, void* pointer) {
    // Only the streams' windows apply backpressure, so that one slow reader stalls no other.
    nghttp2_session_consume_connection(session, size);
    if (Http2Stream* stream = self(pointer).stream(id)) stream->on_data(view_of(bytes, size));
    return 0;
  }

  static int on_frame_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                           void* pointer) {
    Http2Stream* stream = self(pointer).stream(frame->hd.stream_id);
    if (stream != nullptr && ends_stream(frame)) stream->on_sent_end();
    return 0;
  }

  static int on_stream_closed(nghttp2_session* /*session*/, int32_t id, uint32_t code,
                              void* pointer) {
    Http2Connection& connection = self(pointer);
    Http2Stream* stream = connection.stream(id);
    if (stream == nullptr) return 0;
    stream->on_closed(
        {.message = concat("the HTTP/2 stream was reset (", nghttp2_http2_strerror(code), ")"),
         .kind = code == NGHTTP2_REFUSED_STREAM ? ErrorKind::kNotProcessed : ErrorKind::kOther});
    if (stream == connection.arriving_.get())
      connection.arrived_.push_back(std::move(connection.arriving_));
    return 0;
  }

  static ssize_t read_outgoing(nghttp2_session* session, int32_t id, uint8_t* into, size_t room,
                               uint32_t* flags, nghttp2_data_source* /*source*/, void* pointer) {
    Http2Stream* stream = self(pointer).stream(id);
    if (stream == nullptr) return NGHTTP2_ERR_DEFERRED;
    const auto taken =
        static_cast<ssize_t>(stream->take_outgoing(reinterpret_cast<char*>(into), room));
    if (!stream->is_ending()) return taken > 0 ? taken : ssize_t{NGHTTP2_ERR_DEFERRED};
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    const std::vector<nghttp2_nv> trailers = name_values(stream->outgoing_trailers());
    if (trailers.empty()) return taken;
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return nghttp2_submit_trailer(session, id, trailers.data(), trailers.size()) == 0
               ? taken
               : ssize_t{NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE};
  }

  static nghttp2_session* make_session(Http2Connection& connection) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0)
      std::abort();
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_send_header_block_length(options, 4 * net::kMaxHeadSize);
    nghttp2_session* session = nullptr;
    const auto make =
        connection.is_with_client() ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
    // These fail only for want of memory.
    if (make(&session, callbacks, &connection, options) != 0) std::abort();
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    return session;
  }
};

Http2Connection::Http2Connection(Scheduler& scheduler, std::unique_ptr<Connection> connection,
                                 Budget& window_budget, RequestHandler on_request)
    : scheduler_(scheduler),
      connection_(std::move(connection)),
      window_budget_(window_budget),
      on_request_(std::move(on_request)),
      session_(Callbacks::make_session(*this)),
      has_frames_(scheduler),
      writer_ended_(scheduler) {
  const std::array<nghttp2_settings_entry, 3> settings{
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxStreamsPerConnection},
       {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kHttp2Window},
       {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), is_with_client() ? 2 : 3);
  set_window(0, 1024 * kMiB);
  watch_idleness();
}

Http2Connection::~Http2Connection() {
  nghttp2_session_del(session_);
}

Task<> Http2Connection::run(std::shared_ptr<Http2Connection> self) {
  self->scheduler_.start(self->write_frames());
  co_await self->read_frames();
  self->shut_down();
  co_await self->writer_ended_.wait();
  self->arriving_.reset();
  self->connection_.reset();
}

Task<> Http2Connection::read_frames() {
  while (!has_ended_ && nghttp2_session_get_outbound_queue_size(session_) < kMaxFramesQueued) {
    const Result<std::string_view> bytes = co_await connection_->read();
    if (!bytes || bytes->empty()) co_return;
    const ssize_t used = nghttp2_session_mem_recv(
        session_, reinterpret_cast<const uint8_t*>(bytes->data()), bytes->size());
    dispatch_requests();
    if (used < 0) co_return;
    has_frames_.set();
    // Readers take their data, and the writer its frames, before more of either piles up.
    co_await scheduler_.yield();
  }
}

Task<> Http2Connection::write_frames() {
  std::string batch;
  while (!has_ended_) {
    batch.clear();
    ssize_t size = 1;
    for (const uint8_t* frame = nullptr; size > 0 && batch.size() < kWriteBatch;) {
      size = nghttp2_session_mem_send(session_, &frame);
      if (size > 0) batch += view_of(frame, size);
    }
    dispatch_requests();
    if (batch.empty() && size == 0 && nghttp2_session_want_read(session_) != 0) {
      co_await has_frames_.wait();
      continue;
    }
    const Result<> written = co_await connection_->write(batch);
    if (!written || batch.empty()) break;
  }
  shut_down();
  writer_ended_.set();
}

void Http2Connection::dispatch_requests() {
  for (std::unique_ptr<Http2Stream>& stream : std::exchange(arrived_, {})) {
    if (++streams_in_use_ == 1) watch_idleness();
    on_request_(std::move(stream));
  }
}

void Http2Connection::watch_idleness() {
  if (has_ended_) return;
  const int64_t timeout = is_with_client() ? kIdleClientTimeoutMs : kIdleServerTimeoutMs;
  connection_->socket().expire_after(streams_in_use_ == 0 ? timeout : -1);
}

void Http2Connection::shut_down() {
  if (std::exchange(has_ended_, true)) return;
  for (const auto& [id, stream] : streams_)
    stream->on_closed({.message = "the connection was closed in the middle of a message",
                       .kind = ErrorKind::kNoReply});
  connection_->socket().expire_now();
  has_frames_.set();
}

Http2Stream* Http2Connection::stream(int32_t id) const {
  const auto found = streams_.find(id);
  return found == streams_.end() ? nullptr : found->second;
}

bool Http2Connection::is_open() const {
  return !has_ended_ && nghttp2_session_check_request_allowed(session_) != 0;
}

bool Http2Connection::has_room() const {
  const size_t allowed =
      nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  return is_open() && streams_in_use_ < std::min(allowed, kMaxStreamsPerConnection);
}

bool Http2Connection::abort_if_idle() {
  if (!has_ended_ && streams_in_use_ == 0) connection_->abort();
  return streams_in_use_ == 0;
}

std::unique_ptr<HttpStream> Http2Connection::open_stream() {
  if (++streams_in_use_ == 1) watch_idleness();
  return std::make_unique<Http2Stream>(shared_from_this(), 0);
}

Result<int32_t> Http2Connection::submit_head(Http2Stream& stream, int32_t id,
                                             net::MessageHead head) {
  if (has_ended_) return fail(ErrorKind::kNotProcessed, "the connection has ended");
  const nghttp2_data_provider provider{.read_callback = Callbacks::read_outgoing};
  const nghttp2_data_provider* body = head.framing == net::Framing::kNoBody ? nullptr : &provider;
  const int status = head.status;
  const net::Headers fields = net::fields_from_head(std::move(head), connection_->has_tls());
  const std::vector<nghttp2_nv> list = name_values(fields);
  int result = 0;
  if (!is_with_client()) {
    result = id =
        nghttp2_submit_request(session_, nullptr, list.data(), list.size(), body, nullptr);
  } else if (status < 200) {
    result = nghttp2_submit_headers(session_, NGHTTP2_FLAG_NONE, id, nullptr, list.data(),
                                    list.size(), nullptr);
  } else {
    result = nghttp2_submit_response(session_, id, list.data(), list.size(), body);
  }
  if (result < 0) return fail(concat("HTTP/2: ", nghttp2_strerror(result)));
  streams_[id] = &stream;
  has_frames_.set();
  return id;
}

void Http2Connection::note_outgoing(int32_t id) {
  nghttp2_session_resume_data(session_, id);
  has_frames_.set();
}

void Http2Connection::note_consumed(int32_t id, size_t bytes) {
  nghttp2_session_consume_stream(session_, id, bytes);
  has_frames_.set();
}

void Http2Connection::set_window(int32_t id, size_t bytes) {
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, id,
                                        static_cast<int32_t>(bytes));
}

void Http2Connection::release(int32_t id, bool resets, bool without_error) {
  streams_.erase(id);
  if (streams_in_use_ > 0) --streams_in_use_;
  if (streams_in_use_ == 0) watch_idleness();
  if (!resets || id == 0) return;
  const uint32_t failure = is_with_client() ? NGHTTP2_INTERNAL_ERROR : NGHTTP2_CANCEL;
  nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id,
                            without_error ? uint32_t{NGHTTP2_NO_ERROR} : failure);
  has_frames_.set();
}

}  // namespace redoubt::gateway
