#pragma once

#include "frontends/http/worker/connection.h"

namespace redoubt::http {

// Takes over a request whose head has been sent. It relays the body when the server asks for it,
// and the reply, and then calls the connection's end_request. It buffers one piece of each at a
// time.
void relay_request(std::shared_ptr<Connection> connection, std::shared_ptr<RequestChannel> channel,
                   RequestReader reader);

}  // namespace redoubt::http
