#pragma once

#include <functional>

#include "frontends/http/settings.h"

// `redoubt serve`. It is one more client of the supervisors, and holds nothing that a sandbox
// needs, so it can end at any time. It never reads from a client: its HTTP worker does (worker/).
// Each request has a thread, and the first thread only starts those and the worker.
namespace redoubt::http {

struct ServerAccess {
  std::string url;
  std::string run_token;
  std::string approver_token;
  std::string console_token;  // the approver's, for as long as this process lives
};

// Serves until it is told to end. `on_ready` is called once clients can connect.
Result<> run_server(const store::Host& host, ServerSettings settings,
                    const std::function<Result<>(const ServerAccess&)>& on_ready);

}  // namespace redoubt::http
