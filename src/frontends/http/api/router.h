#pragma once

#include "frontends/http/api/call.h"
#include "frontends/http/api/contract.h"

namespace redoubt::http {

// Takes each request through the checks that all have in common, to its handler.
class ApiRouter {
 public:
  ApiRouter(ServerParts& server, ApiContract contract, size_t most_connections);

  void handle(RoundTrip& trip);

 private:
  Result<> route(RoundTrip& trip, std::string& operation_id);
  Result<> perform(const ApiContract::Match& match, std::string_view query, ApiCall& call);
  Result<JsonValue> read_json(const JsonValue& schema, ApiCall& call);

  ServerParts& server_;
  const ApiContract contract_;
  ApiHandlers handlers_;
  TokenQuotas quotas_;
};

}  // namespace redoubt::http
