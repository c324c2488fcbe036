#include "gateway/request_watch.h"

#include "policy/catalogue/catalogue.h"

namespace redoubt::gateway {

RequestWatch::RequestWatch(McpSessions& sessions, const Destination& destination,
                           const net::MessageHead& head)
    : sessions_(sessions), destination_(destination), head_(head) {
  if (head.method == "POST" || head.method == "DELETE") target_ = head.target;
  // The providers take no override and no GraphQL, and a call to a model is large.
  const bool has_content = head.framing != net::Framing::kNoBody || has_text(head.target, "?");
  if (has_content && !policy::is_model_host(destination.host)) scanner_.emplace(head);
}

std::string RequestWatch::url() const {
  return concat(destination_.over_tls ? "https://" : "http://", destination_.host.str(), ":",
                destination_.port, target_);
}

void RequestWatch::add_facts(std::string_view buffered, net::RequestFacts& facts) {
  facts.ends_mcp_session = head_.method == "DELETE" && facts.method_overrides.empty() &&
                           sessions_.is_ended_by(url(), head_);
  if (!scanner_) return;
  scanner_->scan(buffered.substr(std::exchange(scanned_, buffered.size())));
  scanner_->report(facts);
  scanner_->report(reported_);
}

Result<> RequestWatch::check_piece(std::string_view piece, FlowMeter& meter) {
  if (!scanner_) return {};
  scanner_->scan(piece);
  return scanner_->report(reported_) ? meter.judge_again(reported_) : Result<>();
}

void RequestWatch::see_reply(const net::MessageHead& reply) {
  if (reply.headers.count(kMcpSessionHeader) != 0) sessions_.note_reply(url(), head_, reply);
}

}  // namespace redoubt::gateway
