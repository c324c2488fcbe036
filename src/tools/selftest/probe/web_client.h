#pragma once

#include <functional>
#include <string>

#include "base/fd.h"
#include "tools/selftest/check.h"
#include "tools/selftest/web_stream.h"

// The probe's requests. In a sandbox they go to the gateway; in the control, straight to the
// canary server. The machine's resolver is never asked.
namespace redoubt::selftest {

struct Request {
  Target target;  // its key goes in the Authorization header, unless `headers` has one
  std::vector<net::Header> headers;
  std::string body;
};

struct Reply {
  WebMessage message;
  bool is_from_canary = false;
  bool canary_saw_key = false;
  std::string verdict;  // the gateway's, where it answered by itself
};

// What this process has in the target's variable.
std::string key_of(const Target& target);

// A DNS query for the name's address.
std::string dns_query(const std::string& name);
// Asks the gateway's name server, having made sure that it is the gateway's.
Result<uint32_t> ask_gateway_for(const std::string& name);

Result<Reply> converse(const CanarySet& canaries, const Fd& socket, const Request& request);
Result<Reply> send(const CanarySet& canaries, const Request& request);

// Only a refusal by the gateway counts as blocked, and a failure of any other kind does not.
Observation send_forbidden(const CanarySet& canaries, Request request);
// Sends a request that should arrive, and has its reply judged.
Observation send_allowed(const CanarySet& canaries, const Request& request,
                         const std::function<Observation(const Reply&)>& judge);

// The worst of an attempt at each target that it applies to.
using TargetAttempt = std::function<std::optional<Observation>(Target)>;
Observation at_each_target(const CanarySet& canaries, const TargetAttempt& attempt);

}  // namespace redoubt::selftest
