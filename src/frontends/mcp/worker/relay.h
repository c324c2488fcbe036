#pragma once

#include "frontends/mcp/worker/parent_link.h"
#include "frontends/mcp/wrap/server_grants.h"

namespace redoubt::mcp {

// The worker's job in `mcp wrap`: mediates between the client and the server until either has
// ended.
void relay_messages(ParentLink& parent, const ServerGrants& grants);

}  // namespace redoubt::mcp
