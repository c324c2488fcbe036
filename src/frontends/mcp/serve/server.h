#pragma once

#include "client/live_sandbox.h"

namespace redoubt::mcp {

// Is an MCP server on standard input and output, whose tools work in this sandbox, until the client
// has gone.
Result<> serve(const store::Host& host, const store::State& state,
               const client::LiveSandbox& sandbox);

}  // namespace redoubt::mcp
