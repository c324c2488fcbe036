#pragma once

// The MCP worker exists so that no message of a client's or a wrapped server's is parsed with the
// user's rights. It has those two streams and a channel to its parent, can open nothing, and ends
// with the streams or with its parent.
namespace redoubt::mcp {

constexpr const char* kWorkerRole = "--mcp-worker";

int run_worker();

}  // namespace redoubt::mcp
