#pragma once

#include "policy/decide.h"
#include "policy/proxy.h"
#include "supervisor/egress/resolver.h"

namespace redoubt::supervisor {

// The only places that may be dialled for one host and port.
struct Dial {
  Strings addresses;
  uint16_t port = 0;
  Strings through_proxy;         // if any, the above is a proxy, to be asked for one of these
  std::string proxy_login;       // "user:password"
  bool is_users_choice = false;  // a route or the proxy, which may be private
  bool operator==(const Dial&) const = default;
};

// Where an allowed request may really connect. At most one of the three is set.
struct DialPlan {
  Dial dial;
  std::optional<policy::Decision> refusal;
  std::string unreachable;
};

// Follows routes, resolves names and refuses addresses that are not public.
class DialPlanner {
 public:
  using Callback = std::function<void(const DialPlan&)>;
  DialPlanner(const policy::Policy& policy, const policy::ProxyChoice& proxies,
              Background& background)
      : policy_(policy), proxies_(proxies), resolver_(background) {}

  // `is_named` is false for a host that neither a rule nor an approval names.
  void plan(const policy::Endpoint& destination, bool is_named, const Callback& callback);
  // Just before a planned dial: this machine's addresses and the API's ports can have changed.
  std::optional<policy::Decision> check_again(const policy::Endpoint& destination,
                                              const Dial& dial);

 private:
  // For a route or the proxy, whose address is the user's own choice. `dial` has the rest.
  void plan_unchecked(const policy::Endpoint& place, Dial dial, const Callback& callback);
  void plan_checked(const policy::Endpoint& destination, const Addresses& addresses,
                    const std::optional<policy::Proxy>& proxy, const Callback& callback);

  const policy::Policy& policy_;
  const policy::ProxyChoice& proxies_;
  Resolver resolver_;
  OwnAddressWatch own_addresses_;
};

}  // namespace redoubt::supervisor
