#include "backend/microvm/wire/stream_table.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/file.h"

namespace redoubt::backend {

using namespace wire_protocol;

StreamTable::Stream& StreamTable::add(uint64_t number, Fd fd, Kind kind) {
  ignore_failure(set_nonblocking(fd.get()));
  if (kind == Kind::kConnection) ++connections_;
  if (kind == Kind::kTerminal) terminals_[number] = {};
  return streams_[number] = {.fd = std::move(fd),
                             .kind = kind,
                             .is_read = kind != Kind::kSink,
                             .is_written = kind != Kind::kSource};
}

void StreamTable::open(const Open& request, Fd fd, Kind kind) {
  add(request.stream, std::move(fd), kind);
  wire_.send(request);
}

void StreamTable::accept(uint64_t number, Fd fd, Kind kind) {
  add(number, std::move(fd), kind).may_send = kWindow;
  wire_.send(Credit{number, kWindow});
  advance(number, false);
}

void StreamTable::refuse(uint64_t number) {
  wire_.send(End{.stream = number, .is_reset = true});
}

Result<> StreamTable::handle(const ipc::Frame& frame) {
  if (frame.type == Data::kType) return deliver<Data>(frame);
  if (frame.type == Credit::kType) return deliver<Credit>(frame);
  if (frame.type == Mark::kType) return deliver<Mark>(frame);
  if (frame.type == End::kType) return deliver<End>(frame);
  return deliver<Stop>(frame);
}

// A message for an unknown stream was in flight when that stream was closed, and is ignored.
template <typename Message>
Result<> StreamTable::deliver(const ipc::Frame& frame) {
  const Message message = TRY(ipc::decode<Message>(frame));
  const auto found = streams_.find(message.stream);
  if (found == streams_.end()) return {};
  TRY(take(found->second, message));
  advance(message.stream, false);
  return {};
}

Result<> StreamTable::take(Stream& stream, const Data& data) {
  if (stream.end || data.bytes.size() > stream.may_receive)
    return fail("received more of a stream than was allowed");
  stream.may_receive -= data.bytes.size();
  if (stream.is_written) stream.waiting += data.bytes;
  return {};
}

Result<> StreamTable::take(Stream& stream, const Credit& credit) {
  if (credit.bytes > kWindow - stream.may_send) return fail("received credit beyond the window");
  stream.may_send += credit.bytes;
  return {};
}

Result<> StreamTable::take(Stream& stream, const Mark& /*mark*/) {
  stream.to_write_before_mark = stream.waiting.size();
  return {};
}

Result<> StreamTable::take(Stream& stream, const End& end) {
  stream.end = end;
  // A terminal has no half-closed state either.
  if (end.is_reset || stream.kind == Kind::kTerminal) stream.is_read = false;
  return {};
}

Result<> StreamTable::take(Stream& stream, const Stop& /*stop*/) {
  stream.is_read = false;
  return {};
}

void StreamTable::mark(uint64_t number) {
  const auto found = streams_.find(number);
  if (found == streams_.end()) return;
  // Enough to drain a full pipe, but bounded in case some process keeps writing.
  found->second.to_read_before_mark = kMiB;
  advance(number, false);
}

void StreamTable::read_some(uint64_t number, Stream& stream) {
  std::array<char, 64 * kKiB> buffer;
  const ssize_t count =
      read(stream.fd.get(), buffer.data(), std::min<size_t>(buffer.size(), stream.may_send));
  const bool is_dry = count < 0 && errno == EAGAIN;
  const size_t size = std::max<ssize_t>(count, 0);
  stream.may_send -= size;
  if (size > 0) wire_.send(Data{number, std::string(buffer.data(), size)});
  if (auto& left = stream.to_read_before_mark; left && (is_dry || size >= *left)) {
    left.reset();
    wire_.send(Mark{number});
  } else if (left) {
    *left -= size;
  }
  if (size > 0 || is_dry) return;
  const bool is_reset = count < 0 && stream.kind == Kind::kConnection;
  wire_.send(End{number, is_reset});
  stream.is_read = false;
  if (is_reset || stream.kind == Kind::kTerminal) stream.is_written = false;
}

void StreamTable::write_some(uint64_t number, Stream& stream) {
  if (!stream.waiting.empty()) {
    const ssize_t count = write(stream.fd.get(), stream.waiting.data(), stream.waiting.size());
    if (count < 0 && errno != EAGAIN) {
      wire_.send(Stop{number});
      stream.is_written = false;
      return;
    }
    const size_t size = std::max<ssize_t>(count, 0);
    stream.waiting.erase(0, size);
    if (auto& left = stream.to_write_before_mark) *left -= std::min(*left, size);
  }
  if (stream.to_write_before_mark == 0) {
    stream.to_write_before_mark.reset();
    on_mark_(number);
  }
  if (stream.end && stream.waiting.empty()) {
    stream.is_written = false;
    if (stream.kind != Kind::kConnection) return;
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    if (stream.end->is_reset) {
      setsockopt(stream.fd.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    } else {
      shutdown(stream.fd.get(), SHUT_WR);
    }
  } else if (const uint64_t room = kWindow - stream.may_receive - stream.waiting.size();
             room >= kWindow / 4) {
    stream.may_receive += room;
    wire_.send(Credit{number, room});
  }
}

void StreamTable::advance(uint64_t number, bool is_ready) {
  Stream& stream = streams_.at(number);
  const auto can_read = [&] { return stream.is_read && stream.may_send > 0; };
  if (stream.is_written) write_some(number, stream);
  if (is_ready && can_read()) read_some(number, stream);
  while (stream.to_read_before_mark && can_read()) read_some(number, stream);

  const bool can_write = stream.is_written && !stream.waiting.empty();
  if (const int events = (can_read() ? POLLIN : 0) | (can_write ? POLLOUT : 0)) {
    loop_.watch(
        stream.fd.get(), [this, number] { advance(number, true); }, static_cast<short>(events));
    return;
  }
  loop_.forget(stream.fd.get());
  if (stream.is_read || stream.is_written) return;
  if (stream.kind == Kind::kConnection) --connections_;
  terminals_.erase(number);
  streams_.erase(number);
  on_mark_(number);
}

void StreamTable::send_new_sizes() {
  for (auto& [number, sent] : terminals_) {
    winsize size{};
    if (ioctl(streams_.at(number).fd.get(), TIOCGWINSZ, &size) < 0) continue;
    if (size.ws_row != sent.ws_row || size.ws_col != sent.ws_col)
      wire_.send(Resize{number, size.ws_row, size.ws_col});
    sent = size;
  }
}

void StreamTable::resize(const Resize& size) const {
  const winsize wanted{.ws_row = size.rows, .ws_col = size.columns};
  if (has(size.stream)) ioctl(streams_.at(size.stream).fd.get(), TIOCSWINSZ, &wanted);
}

}  // namespace redoubt::backend
