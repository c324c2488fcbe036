#pragma once

#include "ipc/gateway_messages.h"
#include "ipc/gateway_records.h"
#include "policy/decide.h"

namespace redoubt::policy {

// A request or a tunnel. The gateway judges every one, and the supervisor those that need a person.
struct Flow {
  net::HostName host;
  uint16_t port = 0;
  std::optional<HttpRequest> request;  // none for a tunnel
  bool has_body = false;
  std::vector<net::Examination> examinations;  // what the policy wanted the body read for

  // `policy_changes` is the policy's version.
  static Result<Flow> from(const gateway_protocol::FlowDescription& description,
                           const Policy& policy, uint64_t policy_changes);

  Endpoint destination() const { return {host.str(), port}; }
  // Whether the body has to be read before this decision can stand.
  bool needs_examining(const Decision& decision) const;
};

Decision decide(const Policy& policy, const Flow& flow);
// Decides under a newer policy. Denies the flow if that policy needs the body examined for
// something more, since the body can no longer be read.
Decision decide_again(const Policy& policy, const Flow& flow);

// `id` is 0 for a denial.
gateway_protocol::FlowJudged verdict_record(const Flow& flow, const Decision& decision, uint64_t id,
                                            const std::string& approval);
// What the sandbox is told.
std::string refusal_text(const Decision& decision);

}  // namespace redoubt::policy
