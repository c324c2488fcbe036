#pragma once

#include "gateway/broker/credential_places.h"
#include "gateway/parts.h"

namespace redoubt::gateway {

// What is known of the connection that a request came on.
struct Origin {
  Destination destination;
  Credentials secrets;   // those of its host, without their values
  std::string tls_name;  // what the client asked for, if it named anything
  bool allows_foreign = true;
  bool is_http2 = false;
  bool is_listed = true;  // whether any rule covers the port
};

// Has one request judged, and relays or refuses it. `head` is what reading it gave.
Task<> handle_request(GatewayParts& parts, const Origin& origin, HttpStream& client,
                      Result<net::MessageHead> head);

}  // namespace redoubt::gateway
