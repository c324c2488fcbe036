#pragma once

#include "client/sandboxes.h"

namespace redoubt::mcp {

// Is an MCP server on standard input and output, whose tools work in this sandbox, until the client
// has gone.
Result<> serve(const client::Sandboxes& sandboxes, const client::LiveSandbox& sandbox);

}  // namespace redoubt::mcp
