#include "gateway/mcp_sessions.h"

#include "base/crypto.h"
#include "gateway/limits.h"

namespace redoubt::gateway {
namespace {

std::string session_digest(std::string_view url, const net::MessageHead& head) {
  return sha256_hex(concat(url, " ", head.headers.first(kMcpSessionHeader)));
}

}  // namespace

void McpSessions::note_reply(std::string_view url, const net::MessageHead& request,
                             const net::MessageHead& reply) {
  // A server may only be echoing a header that the request had.
  if (request.method != "POST" || reply.status / 100 != 2 ||
      reply.headers.count(kMcpSessionHeader) != 1 || request.headers.count(kMcpSessionHeader) != 0)
    return;
  if (digests_.size() == kMaxMcpSessions) digests_.pop_front();
  digests_.push_back(session_digest(url, reply));
}

bool McpSessions::is_ended_by(std::string_view url, const net::MessageHead& request) const {
  const bool is_empty = request.framing == net::Framing::kNoBody ||
                        (request.framing == net::Framing::kLength && request.length == 0);
  return request.method == "DELETE" && is_empty && request.headers.count(kMcpSessionHeader) == 1 &&
         contains(digests_, session_digest(url, request));
}

}  // namespace redoubt::gateway
