#pragma once

#include "client/gate_client.h"
#include "frontends/mcp/rpc/message.h"

// MCP's side of the tool gate: a tools/call as a question, and a denial as its reply.
namespace redoubt::mcp {

using client::GateClient;
using client::Judge;
using client::Judged;

// The question for a tools/call. Fails where its parameters are malformed.
Result<Judge> call_question(const Message& call, Judge::Matter matter);
// The answer to one that is denied, for the model to read.
std::string denied_call(const Message& call, const std::string& reason);

}  // namespace redoubt::mcp
