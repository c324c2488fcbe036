#pragma once

#include "frontends/http/settings.h"
#include "frontends/http/tokens.h"
#include "net/http_message.h"

namespace redoubt::http {

// Refuses what a foreign page can make a browser send: a request from another origin, or to a name
// that was pointed at this machine.
Result<> check_host_and_origin(const ServerSettings& settings, const net::Headers& headers);

Result<ApiCaller> authenticate(const TokenStore& tokens, const net::Headers& headers);

}  // namespace redoubt::http
