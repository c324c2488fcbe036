#pragma once

#include "policy/decide.h"

namespace redoubt::policy {

// A request as a person describes it.
struct DescribedRequest {
  std::string method;
  std::string url;
  Strings addresses;     // what its name is taken to resolve to
  Strings refs;          // what it is taken to update, if it is a push
  Strings operations{};  // its AWS actions or GraphQL mutations
};

// The verdict that a run would give, if the request carried every secret that its host has.
Result<Decision> explain(const Policy& policy, const DescribedRequest& question,
                         std::span<const net::IpAddress> own_addresses);

}  // namespace redoubt::policy
