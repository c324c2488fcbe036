#pragma once

#include "backend/microvm/wire/stream_table.h"
#include "net/ip_address.h"

namespace redoubt::backend {

// What the relay and the pump have in common. Nothing here ever blocks on one peer.
class Bridge {
 public:
  Bridge(const Bridge&) = delete;
  Bridge& operator=(const Bridge&) = delete;
  virtual ~Bridge() = default;

  // Handles what has arrived, and waits for more.
  Result<> turn();

 protected:
  Bridge(Fd wire, Link partner);

  // Frames between the supervisor and the guest agent are forwarded without reaching these.
  virtual Result<> take_from_wire(const ipc::Frame& frame) = 0;
  virtual Result<> take_from_partner(const ipc::Frame& frame) = 0;
  virtual void on_mark(uint64_t /*stream*/) {}
  // While this is true, the channel is not read.
  virtual bool is_congested() const { return false; }

  // Has each connection to a listener begin a stream, whose address and port `describe` gives.
  void accept_on(Fd listener, wire_protocol::Origin origin,
                 std::function<wire_protocol::Open(const Fd&)> describe);

  EventLoop& loop() { return loop_; }
  Link& wire() { return wire_; }
  Link& partner() { return partner_; }
  StreamTable& streams() { return streams_; }
  size_t backlog() const { return wire_.backlog() + partner_.backlog(); }

 private:
  Result<> take_frames();

  EventLoop loop_;
  Link wire_;
  Link partner_;
  StreamTable streams_;
  std::vector<Fd> listeners_;
  uint64_t accepted_ = 0;
};

// A socket connected within this network, which has only loopback. It may not be ready yet.
Result<Fd> connect_locally(const net::IpAddress& address, uint16_t port, int type = SOCK_STREAM);

// Raises RLIMIT_NOFILE to its hard limit, and ignores SIGPIPE and SIGXFSZ.
void prepare_to_bridge();

}  // namespace redoubt::backend
