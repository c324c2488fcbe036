#pragma once

#include "frontends/http/worker/connection.h"

namespace redoubt::http {

// Completes the handshake of a WebSocket that the server has accepted, and sends the reply's pieces
// as text messages. It closes with 1000 after a whole reply, and with 1001 after one that was cut
// short. The client's pings and close are answered, and its messages are discarded.
void relay_websocket(std::shared_ptr<Connection> connection,
                     std::shared_ptr<RequestChannel> channel, const std::string& key);

}  // namespace redoubt::http
