#pragma once

#include <cstdint>

#include "net/host_name.h"
#include "net/http_message.h"

namespace redoubt::gateway {

// What a connection is for: the name that the sandbox looked up, and the port that it dialled.
struct Destination {
  net::HostName host;
  uint16_t port = 0;
  bool over_tls = false;
  auto operator<=>(const Destination&) const = default;
};

// Rewrites a request as it will be judged and sent: a canonical path, our own Host header, and no
// headers about the connection. Refuses one that names any host but the connection's.
Result<> make_canonical(net::MessageHead& request, const Destination& destination);

// Whether a server may read its body as it would a query.
bool has_form(const net::MessageHead& request);

// The methods that its headers, query or form ask a server to use in place of the real one. It
// stops once it has too many.
Strings method_overrides(const net::MessageHead& request, std::string_view form = {});
// Whether a parameter of that name, in lower case, overrides the method.
bool is_method_parameter(std::string_view name);

// Trailers come after the verdict, and some servers take them for headers. So only checksums and
// the like pass.
net::Headers harmless_trailers(const net::Headers& trailers);

bool asks_for_websocket(const net::MessageHead& request);

}  // namespace redoubt::gateway
