#pragma once

#include "gateway/ingress/name_server.h"
#include "gateway/parts.h"

namespace redoubt::gateway {

// Takes what the sandbox sends to the gateway: its DNS queries, and its connections to the
// addresses that those gave.
class Ingress {
 public:
  Ingress(GatewayParts& parts, const gateway_protocol::DnsSettings& dns)
      : parts_(parts), names_(dns), is_dns_port_routed_(dns.is_port_routed) {}

  Task<> answer_queries(Fd fd);
  void take_connection(Fd socket);

 private:
  std::string answer(std::string_view query);
  Task<> answer_over_tcp(Fd socket, Budget::Share slot);
  Task<> serve(Fd socket, Destination destination, Budget::Share slot);
  Task<> refuse(Fd socket, gateway_protocol::FlowJudged refused, Budget::Share slot);

  GatewayParts& parts_;
  NameServer names_;
  bool is_dns_port_routed_;
  Budget connections_{kMaxConnections};
};

}  // namespace redoubt::gateway
