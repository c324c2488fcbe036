#pragma once

#include "backend/microvm/relay/file_server.h"
#include "backend/microvm/wire/bridge.h"

namespace redoubt::backend {

// The views of a tree. That of the layer is left out where the tree has none.
Result<std::vector<FileServer>> open_views(const Directory& root,
                                           const std::optional<confine::IdMap>& ids = std::nullopt);

// The host's end of the channel. It does on the guest's behalf what a program in a container could
// do itself, and ends the conversation at anything unexpected.
class Relay final : public Bridge {
 public:
  // As connect_locally.
  using Connector = std::function<Result<Fd>(const net::IpAddress&, uint16_t port, int type)>;

  Relay(Fd wire, Link supervisor, std::vector<FileServer> views, std::vector<uint16_t> routed_ports,
        Connector connect, net::AddressPool pool = {});

  // Takes connections to this port of localhost to the same port in the guest.
  Result<> publish(uint16_t port);

 private:
  struct Offer {
    Fd fd;
    wire_protocol::StreamKind kind;
  };

  Result<> take_from_wire(const ipc::Frame& frame) override;
  Result<> take_from_partner(const ipc::Frame& frame) override;
  void on_mark(uint64_t stream) override;
  bool is_congested() const override;

  Result<> open(const wire_protocol::Open& request);
  Result<> serve_file(const wire_protocol::FileMessage& request);
  Result<> ask_dns(const wire_protocol::Datagram& query);
  Result<> repeat_stray(const wire_protocol::Stray& stray) const;
  void tell_time();
  void watch_terminals();

  std::vector<FileServer> views_;  // by wire_protocol::View
  std::vector<uint16_t> routed_ports_;
  Connector connect_;
  net::AddressPool pool_;
  std::map<uint64_t, Offer> offers_;  // the supervisor's streams, until the guest takes them up
  Fd dns_;
  bool guest_is_up_ = false;
  bool watches_terminals_ = false;
};

}  // namespace redoubt::backend
