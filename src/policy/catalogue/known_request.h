#pragma once

#include "policy/catalogue/catalogue.h"
#include "policy/policy.h"

namespace redoubt::policy {

// What the catalogue knows of one request. At an endpoint that serves a provider's API in its
// place, that includes all that it knows of the same request at the provider.
class KnownRequest {
 public:
  KnownRequest(const std::vector<ServiceEndpoint>& endpoints, const HttpRequest& request,
               std::string method, const Strings& readings);

  Effect effect() const;
  bool is_read() const;
  std::string issued_credential() const;
  bool is_for_model_host() const;
  bool is_model_upload() const;
  bool is_forge_graphql() const;

 private:
  struct AtProvider {
    HttpRequest request;
    Strings readings;
    bool is_under_prefix = false;
  };

  const HttpRequest& request_;
  std::string method_;
  const Strings& readings_;
  std::vector<AtProvider> at_providers_;  // one server may proxy several providers
};

}  // namespace redoubt::policy
