#pragma once

#include "net/http_message.h"
#include "net/request_facts.h"

// Calls to remote MCP servers.
namespace redoubt::gateway {

// Whether it is worth reading for them unasked: an MCP client's, or a small JSON one.
bool may_call_tools(const net::MessageHead& request);

// From its first bytes, whether any server could read a body as JSON.
constexpr size_t kJsonSniffSize = 5;
bool may_be_json(std::string_view start);

// Whether it is declared in a character set, such as UTF-7, in which a call would not show.
bool has_odd_charset(const net::Headers& headers);

// Every tools/call in a message or a batch. It stops once it has too many.
std::vector<net::ToolCall> find_tool_calls(std::string_view body);

}  // namespace redoubt::gateway
