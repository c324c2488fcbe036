#pragma once

#include <memory>

#include "ipc/gateway_messages.h"

namespace redoubt::gateway {

// What the gateway does next with a connection or a request.
struct Verdict {
  enum class Outcome : uint8_t {
    kDeny,
    kAllow,
    kUnreachable,      // allowed, but there is no way to the server
    kInspect,          // of a connection: judge each request
    kInspectUnlisted,  // the same, though no rule covers this port
    kExamine,          // of a request: read its body, and have it judged again
    kPreview,          // likewise, for a person to see
    kOutdated,         // the policy has changed meanwhile; never given to a caller
  };
  Outcome outcome = Outcome::kDeny;
  std::string reason;
  std::vector<net::Examination> examinations;
  uint64_t policy_changes = 0;  // see FlowDescription::examined_for
  // The rest is for what is allowed.
  uint64_t id = 0;
  std::shared_ptr<const gateway_protocol::Access> access;
  bool allows_foreign = true;  // whether the host may be given credentials of the sandbox's own
  bool has_waited = false;     // for a person
  bool is_read = false;        // see policy::Decision
  bool offers_links = false;   // of a read: whether the links in its reply count
};

}  // namespace redoubt::gateway
