#pragma once

#include <sys/ioctl.h>

#include <map>

#include "backend/microvm/wire/link.h"
#include "backend/microvm/wire/messages.h"

namespace redoubt::backend {

// Joins local descriptors to streams of the channel. Each has its own flow-control window, so one
// that nobody reads blocks no other, and never takes more memory than that window.
class StreamTable {
 public:
  using Kind = wire_protocol::StreamKind;
  // Called when a stream's Mark has come through, and when a stream has closed.
  using MarkHandler = std::function<void(uint64_t stream)>;

  StreamTable(EventLoop& loop, Link& wire, MarkHandler on_mark)
      : loop_(loop), wire_(wire), on_mark_(std::move(on_mark)) {}

  // The two ways in which a stream begins: opened by this side, or accepted from the other.
  void open(const wire_protocol::Open& request, Fd fd, Kind kind);
  void accept(uint64_t number, Fd fd, Kind kind);
  void refuse(uint64_t number);

  bool has(uint64_t number) const { return streams_.contains(number); }
  bool has_room() const { return connections_ < wire_protocol::kMaxConnections; }

  // Data, Credit, Mark, End or Stop. An error means that the other side has broken the protocol.
  Result<> handle(const ipc::Frame& frame);
  // Sends what is buffered for a stream now, and then a Mark.
  void mark(uint64_t number);

  // A terminal's window size is forwarded from the host to the guest.
  bool has_terminals() const { return !terminals_.empty(); }
  void send_new_sizes();
  void resize(const wire_protocol::Resize& size) const;

 private:
  struct Stream {
    Fd fd;
    Kind kind = Kind::kConnection;
    bool is_read = false;
    bool is_written = false;
    uint64_t may_send = 0;
    uint64_t may_receive = wire_protocol::kWindow;
    std::string waiting;
    std::optional<wire_protocol::End> end;      // follows what is waiting
    std::optional<size_t> to_read_before_mark;  // at most
    std::optional<size_t> to_write_before_mark;
  };

  Stream& add(uint64_t number, Fd fd, Kind kind);
  template <typename Message>
  Result<> deliver(const ipc::Frame& frame);
  static Result<> take(Stream& stream, const wire_protocol::Data& data);
  static Result<> take(Stream& stream, const wire_protocol::Credit& credit);
  static Result<> take(Stream& stream, const wire_protocol::Mark& mark);
  static Result<> take(Stream& stream, const wire_protocol::End& end);
  static Result<> take(Stream& stream, const wire_protocol::Stop& stop);
  void read_some(uint64_t number, Stream& stream);
  void write_some(uint64_t number, Stream& stream);
  void advance(uint64_t number, bool is_ready);

  EventLoop& loop_;
  Link& wire_;
  MarkHandler on_mark_;
  std::map<uint64_t, Stream> streams_;
  std::map<uint64_t, winsize> terminals_;  // with the size last sent
  size_t connections_ = 0;
};

}  // namespace redoubt::backend
