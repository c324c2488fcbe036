#pragma once

#include "base/process.h"
#include "policy/policy.h"

namespace redoubt::policy {

// Printed at the start of each run with proxy_resolves = true.
constexpr std::string_view kProxyResolvesNotice =
    "the proxy resolves names, so only it can keep an allowed name from leading to an internal "
    "address";

// "http://user:password@host:port", or less of it. No error quotes the password.
Result<Proxy> parse_proxy(std::string_view text);

// Which connections go through a proxy: the policy's, or else the one that the host's variables
// name. NO_PROXY makes exceptions from either.
class ProxyChoice {
 public:
  ProxyChoice() = default;
  ProxyChoice(const Policy& policy, const Environment& host);

  // Nothing for a direct connection. Fails where the host names a proxy that cannot be used.
  Result<std::optional<Proxy>> proxy_for(const Endpoint& destination) const;

 private:
  bool is_exempt(const Endpoint& destination) const;

  Result<std::optional<Proxy>> for_http_;
  Result<std::optional<Proxy>> for_others_;
  Strings exemptions_;
};

}  // namespace redoubt::policy
