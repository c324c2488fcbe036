#include "policy/catalogue/known_request.h"

#include <algorithm>

namespace redoubt::policy {

KnownRequest::KnownRequest(const std::vector<ServiceEndpoint>& endpoints,
                           const HttpRequest& request, std::string method, const Strings& readings)
    : request_(request), method_(std::move(method)), readings_(readings) {
  for (const ServiceEndpoint& endpoint : endpoints) {
    if (endpoint.is_usual() || endpoint.server != Endpoint{request.host.str(), request.port})
      continue;
    AtProvider same{request, readings};
    same.request.host = net::HostName::parse(endpoint.provider_host).value();
    for (std::string& path : same.readings) {
      if (lower_case(path).starts_with(lower_case(endpoint.prefix) + "/")) {
        path.replace(0, endpoint.prefix.size(), endpoint.provider_prefix);
        same.is_under_prefix = true;
      }
    }
    at_providers_.push_back(std::move(same));
  }
}

Effect KnownRequest::effect() const {
  Effect own = irreversible_effect(request_, method_, readings_);
  for (const AtProvider& same : at_providers_) {
    Effect found = irreversible_effect(same.request, method_, same.readings);
    const bool is_unvetted = found.kind == Effect::Kind::kUnvetted;
    if (found && !is_unvetted) return found;
    // The server's other paths are not the provider's API. Only the provider's mutations are known.
    if (is_unvetted &&
        ((!own && same.is_under_prefix) || has_only_harmless_mutations(request_.facts)))
      own = std::move(found);
  }
  return own;
}

bool KnownRequest::is_read() const {
  return policy::is_read(request_, method_, readings_) ||
         std::ranges::any_of(at_providers_, [&](const AtProvider& same) {
           return policy::is_read(same.request, method_, same.readings);
         });
}

std::string KnownRequest::issued_credential() const {
  for (const AtProvider& same : at_providers_) {
    std::string issued = policy::issued_credential(same.request, method_, same.readings);
    if (!issued.empty()) return issued;
  }
  return policy::issued_credential(request_, method_, readings_);
}

bool KnownRequest::is_for_model_host() const {
  return is_model_host(request_.host) ||
         std::ranges::any_of(at_providers_, [](const AtProvider& same) {
           return is_model_host(same.request.host);
         });
}

bool KnownRequest::is_model_upload() const {
  if (at_providers_.empty()) return policy::is_model_upload(readings_);
  return std::ranges::any_of(
      at_providers_, [](const AtProvider& same) { return policy::is_model_upload(same.readings); });
}

bool KnownRequest::is_forge_graphql() const {
  return policy::is_forge_graphql(request_.host, readings_) ||
         std::ranges::any_of(at_providers_, [](const AtProvider& same) {
           return policy::is_forge_graphql(same.request.host, same.readings);
         });
}

}  // namespace redoubt::policy
