#include "supervisor/egress/dial_planner.h"

#include <algorithm>

#include "net/api_mark.h"

namespace redoubt::supervisor {
namespace {

Strings spelled(const Addresses& addresses) {
  Strings texts;
  for (const net::IpAddress& address : addresses) texts.push_back(address.str());
  return texts;
}

// Many addresses lead to this machine, so every address that is not public is treated as its own.
std::optional<policy::Decision> refuse_api_port(const Addresses& addresses, uint16_t port) {
  if (!net::is_api_port(port)) return std::nullopt;
  const auto own = own_addresses();
  const bool may_lead_here =
      !own || std::ranges::any_of(addresses, [&](const net::IpAddress& address) {
        return !address.non_public_kind().empty() ||
               contains(*own, address.translated().value_or(address));
      });
  if (!may_lead_here) return std::nullopt;
  return policy::Decision{
      .reason = concat("port ", port, " is that of redoubt serve, which no sandbox may reach")};
}

}  // namespace

std::optional<policy::Decision> DialPlanner::check_again(const policy::Endpoint& destination,
                                                         const Dial& dial) {
  Addresses addresses;
  for (const std::string& text : dial.addresses) {
    if (const auto address = net::IpAddress::parse(text)) addresses.push_back(*address);
  }
  if (dial.is_users_choice) return refuse_api_port(addresses, dial.port);
  const Result<Addresses>& own = own_addresses_.current();
  if (!own) return policy::Decision{.reason = own.error().message};
  return policy::refuse_addresses(destination, addresses, *own,
                                  policy::may_be_private(policy_, destination));
}

void DialPlanner::plan(const policy::Endpoint& destination, bool is_named,
                       const Callback& callback) {
  const bool proxy_resolves =
      policy_.proxy_resolves == true && (is_named || policy_.proxy_resolves_unlisted == true);
  const auto route = policy_.routes.find(destination);
  const auto proxy = proxies_.proxy_for(destination);
  if (route != policy_.routes.end()) {
    plan_unchecked(route->second, {}, callback);
  } else if (!proxy) {
    callback({.unreachable = concat(proxy.error().message, "; ", proxy.error().fix)});
  } else if (*proxy && proxy_resolves && destination.host != "localhost") {
    plan_unchecked((*proxy)->endpoint,
                   {.through_proxy = {destination.str()}, .proxy_login = (*proxy)->login},
                   callback);
  } else {
    resolver_.resolve(destination.host, [=, this,
                                         through = *proxy](const Result<Addresses>& addresses) {
      if (addresses) {
        plan_checked(destination, *addresses, through, callback);
      } else {
        const std::string hint = concat("; if only the proxy can, the user may set proxy_resolves",
                                        is_named ? "" : " and proxy_resolves_unlisted", " = true");
        callback({.unreachable = addresses.error().message + (through ? hint : "")});
      }
    });
  }
}

void DialPlanner::plan_unchecked(const policy::Endpoint& place, Dial dial,
                                 const Callback& callback) {
  dial.port = place.port;
  dial.is_users_choice = true;
  resolver_.resolve(place.host, [planned = DialPlan{.dial = std::move(dial)},
                                 callback](const Result<Addresses>& addresses) mutable {
    if (auto refusal = addresses ? refuse_api_port(*addresses, planned.dial.port) : std::nullopt)
      return callback({.refusal = std::move(refusal)});
    if (addresses) planned.dial.addresses = spelled(*addresses);
    callback(addresses ? planned : DialPlan{.unreachable = addresses.error().message});
  });
}

void DialPlanner::plan_checked(const policy::Endpoint& destination, const Addresses& addresses,
                               const std::optional<policy::Proxy>& proxy,
                               const Callback& callback) {
  const Result<Addresses>& own = own_addresses_.current();
  if (!own) {
    callback({.unreachable = own.error().message});
  } else if (auto refusal = policy::refuse_addresses(
                 destination, addresses, *own, policy::may_be_private(policy_, destination))) {
    callback({.refusal = std::move(refusal)});
  } else if (proxy) {
    Dial dial{.proxy_login = proxy->login};
    for (const std::string& address : spelled(addresses))
      dial.through_proxy.push_back(policy::Endpoint{address, destination.port}.str());
    plan_unchecked(proxy->endpoint, std::move(dial), callback);
  } else {
    callback({.dial = {.addresses = spelled(addresses), .port = destination.port}});
  }
}

}  // namespace redoubt::supervisor
