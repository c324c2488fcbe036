#pragma once

#include "client/live_sandbox.h"
#include "frontends/mcp/wrap/server_grants.h"

namespace redoubt::mcp {

struct Wrapped {
  Strings command;
  std::string name;  // for [[tool]] rules, the pins and the journal
  ServerGrants grants;
};

// Runs an MCP server in the sandbox, and stands between it and the client on standard input and
// output until either has gone. An error means that it never ran, or that the worker failed.
Result<client::ExecOutcome> wrap(const store::State& state, const client::LiveSandbox& sandbox,
                                 const Wrapped& server);

}  // namespace redoubt::mcp
