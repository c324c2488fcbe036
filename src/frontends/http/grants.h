#pragma once

#include "base/json.h"
#include "frontends/http/settings.h"

namespace redoubt::http {

struct SandboxOrder {
  store::Host host;
  client::RunRequest request;
  uint64_t idle_timeout_ms = 0;
};

// Turns a request for a sandbox, a NewSandbox of openapi.json, into what the operator lets it have.
Result<SandboxOrder> order_sandbox(const store::Host& host, const ServerSettings& settings,
                                   const std::string& token, const JsonValue& asked);

// Of all that the operator's options decide for a sandbox, but for its project and its image.
// Policy files count by name, since each start reads them afresh; but a request's limits would beat
// theirs, so those count by value.
Result<std::string> terms_digest(const store::Host& host, const ServerSettings& settings,
                                 const store::SandboxRecord& sandbox);
// A fork starts as its original did, which may have been under another server's ceiling.
Result<> check_forkable(const store::Host& host, const ServerSettings& settings,
                        const store::SandboxRecord& original);

// A name for one that is to be kept, since only named ones always are.
std::string new_sandbox_name();

// These read fields that have passed the schema. A number is spelled as a flag would have it.
std::string spelled_amount(const JsonValue& value);
Result<Strings> assignments_in(const JsonValue& variables);

}  // namespace redoubt::http
