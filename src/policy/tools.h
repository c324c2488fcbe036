#pragma once

#include "policy/decision.h"

namespace redoubt::policy {

// For a call of an MCP tool. `server` is a remote server's host, or a wrapped one's name. `unnamed`
// is for a tool that no rule names. An empty `name` could be that of any tool.
Decision decide_tool(const Policy& policy, const std::string& server, const std::string& name,
                     Action unnamed);

// Whether any rule asks about or denies a tool of this server.
bool restricts_tools(const Policy& policy, const std::string& server);

}  // namespace redoubt::policy
