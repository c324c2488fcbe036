#pragma once

#include "gateway/examine/content_scanner.h"
#include "gateway/flow_meter.h"
#include "gateway/http/request.h"
#include "gateway/mcp_sessions.h"

namespace redoubt::gateway {

// What the policy has to learn of one request from its body and from its reply's head, before the
// request is judged and while it streams.
class RequestWatch {
 public:
  // `head` is still as the sandbox sent it, with no secret in it.
  RequestWatch(McpSessions& sessions, const Destination& destination, const net::MessageHead& head);

  // Whether the start of the body is worth waiting for.
  bool expects_findings() const { return scanner_ && scanner_->expects_findings(); }
  // For a body that is only stored, whatever is in it.
  void ignore_body() { scanner_.reset(); }
  // `buffered` is all of the body that has been read so far.
  void add_facts(std::string_view buffered, net::RequestFacts& facts);

  // Before each later piece is sent. Fails with kDenied if it shows what the policy does not allow.
  Result<> check_piece(std::string_view piece, FlowMeter& meter);
  void see_reply(const net::MessageHead& reply);

 private:
  std::string url() const;

  McpSessions& sessions_;
  const Destination& destination_;
  const net::MessageHead& head_;
  std::string target_;  // only of a request that may open or end a session
  std::optional<ContentScanner> scanner_;
  size_t scanned_ = 0;
  net::RequestFacts reported_;
};

}  // namespace redoubt::gateway
