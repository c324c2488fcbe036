#pragma once

#include <array>

#include "backend/microvm/wire/bridge.h"
#include "net/wildcard_socket.h"

namespace redoubt::backend {

// The guest's end of the channel. It must not touch a file of the FUSE views: it carries their
// requests, and would deadlock.
class Pump final : public Bridge {
 public:
  using Views = std::vector<Fd>;  // their FUSE devices, by wire_protocol::View
  Pump(Fd wire, Fd guest_agent, Views views);

 private:
  // All DNS queries are sent to the host as if from one client, under ids of ours.
  struct Query {
    net::DatagramSender client;
    std::array<char, 2> id{};
  };

  Result<> take_from_wire(const ipc::Frame& frame) override;
  Result<> take_from_partner(const ipc::Frame& frame) override;

  Result<> serve(wire_protocol::Serve::What what, Fd fd);
  void pass_file_requests(wire_protocol::View view);
  void pass_query();
  void pass_answer(std::string answer) const;
  void connect_to_server(const wire_protocol::Open& request);

  Views views_;
  std::string file_request_;
  Fd dns_;
  std::map<uint16_t, Query> queries_;
  uint16_t last_query_ = 0;
  std::vector<Fd> watchers_;
  bool is_in_sandbox_network_ = false;
};

}  // namespace redoubt::backend
