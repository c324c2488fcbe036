#pragma once

#include <deque>

#include "net/http_message.h"

namespace redoubt::gateway {

constexpr std::string_view kMcpSessionHeader = "mcp-session-id";

// The MCP sessions that servers have opened for this sandbox. A client ends one with a DELETE,
// which destroys nothing. The sandbox can put the header on any DELETE, so only a server's own word
// makes a URL a session's.
class McpSessions {
 public:
  // `url` has the scheme, host, port, path and query, as the sandbox sent them.
  void note_reply(std::string_view url, const net::MessageHead& request,
                  const net::MessageHead& reply);
  bool is_ended_by(std::string_view url, const net::MessageHead& request) const;

 private:
  std::deque<std::string> digests_;  // the latest
};

}  // namespace redoubt::gateway
