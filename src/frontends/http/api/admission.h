#pragma once

#include "frontends/http/api/call.h"
#include "net/http_message.h"

namespace redoubt::http {

// Refuses what a foreign page can make a browser send: a request from another origin, or to a name
// that was pointed at this machine.
Result<> check_host_and_origin(const ServerSettings& settings, const net::Headers& headers);

Result<ApiCaller> authenticate(const ServerParts& server, const net::Headers& headers);

}  // namespace redoubt::http
