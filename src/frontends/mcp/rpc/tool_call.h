#pragma once

#include "frontends/mcp/rpc/worker_messages.h"

namespace redoubt::mcp {

using control_protocol::Judge;
using control_protocol::Judged;

// Plain text, of up to 256 bytes.
bool is_tool_name(std::string_view name);

// The question for a tools/call. Fails where its parameters are malformed.
Result<Judge> call_question(const std::string& tool, const JsonValue& arguments,
                            Judge::Matter matter);
// The answer to one that is denied, for the model to read.
std::string denied_call(const std::string& id, bool is_stateless, const std::string& reason);

// A call's arguments as the worker sends them, and back. The second trusts nothing about the list.
std::vector<worker_protocol::ArgumentValue> list_arguments(const JsonValue& arguments);
Result<JsonValue> arguments_of(const std::vector<worker_protocol::ArgumentValue>& list);
// With each text as the bytes that it stands for in the journal's encoding.
JsonValue with_bytes_restored(JsonValue arguments);

}  // namespace redoubt::mcp
