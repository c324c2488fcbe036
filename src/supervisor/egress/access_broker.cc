#include "supervisor/egress/access_broker.h"

#include <algorithm>

#include "base/clock.h"
#include "ipc/gateway_roles.h"
#include "policy/public_hosts.h"

namespace redoubt::supervisor {
namespace {

using gateway_protocol::Access;

// The gateway asks again when a lease ends, so names are resolved again regularly.
constexpr int64_t kLongestLeaseMs = 5000;
// Long, because a request may be queued between its verdict and its connection.
constexpr int64_t kRouteLifeMs = 300'000;
constexpr int64_t kPermitLifeMs = 60'000;
constexpr size_t kMostRoutes = 16'384;
constexpr const char* kNotReachable = "the policy does not allow this host and port now";

Access refused_access(std::string reason, std::string remedy = {}) {
  return {.reason = std::move(reason), .remedy = std::move(remedy)};
}

Result<> check_secrets_usable(const secrets::Vault& vault, const Strings& names) {
  for (const secrets::Secret& secret : vault.secrets()) {
    if (contains(names, secret.grant.variable)) TRY(secret.check_usable(wall_clock_ns()));
  }
  return {};
}

}  // namespace

AccessBroker::AccessBroker(Parts parts, std::unique_ptr<Background> background)
    : parts_(std::move(parts)),
      background_(std::move(background)),
      planner_(parts_.policy, parts_.proxies, *background_),
      renewer_(parts_.vault, *background_),
      connector_(parts_.loop) {}

Result<> AccessBroker::check_room() {
  if (++unanswered_ > gateway_protocol::kMaxConnections + gateway_protocol::kMaxRequests)
    return fail("it has too many requests open");
  return {};
}

bool AccessBroker::may_reach(const policy::Endpoint& destination) const {
  const auto host = net::HostName::parse(destination.host);
  return approved_.has(destination) || read_.has(destination) ||
         (host && policy::may_connect(parts_.policy, *host, destination.port));
}

std::optional<policy::Endpoint> AccessBroker::written_route(
    const policy::Endpoint& destination) const {
  const auto route = parts_.policy.routes.find(destination);
  return route == parts_.policy.routes.end() ? std::nullopt : std::optional(route->second);
}

void AccessBroker::Permits::add(const policy::Endpoint& destination) {
  const int64_t now = steady_clock_ms();
  std::erase_if(until_ms_, [&](const auto& entry) { return entry.second <= now; });
  until_ms_[destination] = now + kPermitLifeMs;
}

bool AccessBroker::Permits::has(const policy::Endpoint& destination) const {
  const auto found = until_ms_.find(destination);
  return found != until_ms_.end() && steady_clock_ms() < found->second;
}

void AccessBroker::note_approved(const policy::Endpoint& destination) {
  approved_.add(destination);
}

void AccessBroker::note_read(const policy::Endpoint& destination) {
  read_.add(destination);
}

void AccessBroker::follow_narrowing() {
  ++narrowings_;
  approved_ = read_ = Permits();
  std::erase_if(routes_, [&](const auto& entry) {
    const Route& route = entry.second;
    return !may_reach(route.destination) || route.written != written_route(route.destination);
  });
}

void AccessBroker::answer(uint64_t id, Access access) {
  --unanswered_;
  access.id = id;
  parts_.reply(access);
}

Result<> AccessBroker::grant(const gateway_protocol::AskAccess& question) {
  const net::HostName host = TRY(net::HostName::parse(question.host));
  TRY(check_room());
  if (!may_reach({host.str(), question.port})) {
    answer(question.id, refused_access(kNotReachable));
  } else if (question.secrets.empty()) {
    plan(question, host);
  } else {
    renewer_.renew_for(host, [=, this] { plan(question, host); });
  }
  return {};
}

void AccessBroker::plan(const gateway_protocol::AskAccess& question, const net::HostName& host) {
  const policy::Endpoint destination{host.str(), question.port};
  if (const Result<> usable = check_secrets_usable(parts_.vault, question.secrets); !usable) {
    const Error& error = usable.error();
    const std::string fix = error.fix.empty() ? "" : ". On the host: " + error.fix;
    return answer(question.id, refused_access(error.message + fix));
  }
  // No name is looked up for a place that has been revoked meanwhile.
  if (!may_reach(destination)) return answer(question.id, refused_access(kNotReachable));
  const bool is_named =
      approved_.has(destination) || policy::is_allowed_by_name(parts_.policy, host, question.port);
  planner_.plan(destination, is_named,
                [this, destination, id = question.id, narrowings = narrowings_](const auto& plan) {
                  answer(id, narrowings == narrowings_ ? access_by(plan, destination)
                                                       : refused_access(kNotReachable));
                });
}

Access AccessBroker::access_by(const DialPlan& plan, const policy::Endpoint& destination) {
  if (plan.refusal) return refused_access(plan.refusal->reason, plan.refusal->remedy.str());
  if (!plan.unreachable.empty())
    return {.outcome = Access::Outcome::kUnreachable, .reason = plan.unreachable};
  const Dial& dial = plan.dial;
  Access access{.outcome = Access::Outcome::kGranted,
                .route = route_for(destination, dial),
                .addresses = dial.through_proxy.empty() ? dial.addresses : dial.through_proxy,
                .lease_ms = kLongestLeaseMs};
  const net::HostName host = net::HostName::parse(destination.host).value();
  if (policy::decide_tunnel(parts_.policy, host, destination.port)) return access;
  // Send the host's secrets even for a request that carries none, since its reply is scrubbed of
  // them.
  for (const secrets::Secret& secret : parts_.vault.secrets()) {
    const policy::SecretGrant& grant = secret.grant;
    if (!grant.is_for(host)) continue;
    access.credentials.push_back(
        {{grant.variable, secret.placeholder, grant.header, grant.query}, secret.values});
    access.lease_ms = std::min(access.lease_ms, secret.sure_for_ms(wall_clock_ns()));
  }
  return access;
}

// The same addresses keep their route number, since the gateway pools connections by it.
uint64_t AccessBroker::route_for(const policy::Endpoint& destination, const Dial& dial) {
  const int64_t now = steady_clock_ms();
  std::erase_if(routes_, [&](const auto& entry) { return entry.second.until_ms <= now; });
  if (routes_.size() >= kMostRoutes) routes_.erase(routes_.begin());
  const auto same = std::ranges::find_if(routes_, [&](const auto& entry) {
    return entry.second.destination == destination && entry.second.dial == dial;
  });
  const uint64_t id = same == routes_.end() ? ++last_route_ : same->first;
  routes_[id] = {destination, dial, written_route(destination), now + kRouteLifeMs};
  return id;
}

Result<> AccessBroker::check_route(uint64_t id) {
  const auto found = routes_.find(id);
  if (found == routes_.end() || found->second.until_ms <= steady_clock_ms())
    return fail(kNotReachable);
  const auto refusal = planner_.check_again(found->second.destination, found->second.dial);
  return refusal ? fail(refusal->reason) : Result<>();
}

Result<> AccessBroker::connect(const gateway_protocol::AskSocket& question) {
  TRY(check_room());
  const auto pass = [this, id = question.id](Result<Fd> socket) {
    --unanswered_;
    const Fd none;
    parts_.pass({id, socket ? "" : socket.error().message}, socket ? *socket : none);
  };
  const uint64_t route = question.route;
  if (routes_.contains(route)) {
    connector_.connect({routes_.at(route).dial, [=, this] { return check_route(route); }, pass});
  } else {
    pass(fail(kNotReachable));
  }
  return {};
}

}  // namespace redoubt::supervisor
