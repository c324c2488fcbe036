#pragma once

#include "frontends/http/http/messages.h"

// The HTTP worker is the only process of `redoubt serve` that reads from clients. It accepts them,
// terminates TLS, parses HTTP and WebSocket frames, and enforces the timeouts and the limit on
// connections. It can open no file or socket and start no program, and it decides nothing about who
// may do what. It exits once the server has shut its channel down and the last reply has been sent.
namespace redoubt::http {

int run_http_worker();

}  // namespace redoubt::http
