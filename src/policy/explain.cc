#include "policy/explain.h"

#include <algorithm>

#include "policy/catalogue/aws.h"
#include "policy/model_routes.h"
#include "policy/secret_scope.h"
#include "policy/token_count.h"
#include "policy/values.h"

namespace redoubt::policy {
namespace {

// A request to one of AWS's endpoints is taken to be signed for the service that the host names.
Result<> add_operations(HttpRequest& request, const Strings& given) {
  Strings names;
  for (const std::string& text : given) names.push_back(TRY(parse_operation(text)));
  net::RequestFacts& facts = request.facts;
  facts.aws_service = catalogue::aws_service_at(request.host);
  if (!facts.aws_service.empty()) {
    facts.aws_key_is_brokered = request.carries_secret;
    facts.aws_actions = catalogue::actions_in_query(request);
    facts.aws_actions.insert(facts.aws_actions.end(), names.begin(), names.end());
  } else if (!names.empty()) {
    facts.graphql = {concat("a GraphQL mutation (", join(names, ", "), ")"), names};
  }
  return {};
}

}  // namespace

Result<Decision> explain(const Policy& policy, const DescribedRequest& question,
                         std::span<const net::IpAddress> own_addresses) {
  const net::Url url = TRY(net::parse_url(trim(question.url)));
  const std::string method = TRY(parse_method(question.method));
  std::vector<net::IpAddress> addresses;
  for (const std::string& text : question.addresses) {
    const auto address = net::IpAddress::parse(text);
    if (!address)
      return fail(concat("'", text, "' is not an IP address"), "write one such as 203.0.113.7");
    addresses.push_back(*address);
  }
  if (net::IpAddress::parse(url.authority.host)) {
    return Decision{.reason = url.authority.host +
                              " is an address, and a sandbox reaches hosts only by name"};
  }
  const bool over_tls = url.scheme != "http";
  const std::string_view target = cut(url.target, '#').before;
  HttpRequest request{
      .method = method,
      .host = TRY(net::HostName::parse(url.authority.host)),
      .port = url.authority.port.value_or(over_tls ? 443 : 80),
      .target = TRY(net::RequestTarget::parse(concat(target.starts_with('/') ? "" : "/", target)))};
  request.carries_secret =
      over_tls && std::ranges::any_of(policy.secrets, [&](const SecretGrant& secret) {
        return secret.is_for(request.host) && is_within_scope(secret, request);
      });

  if (request.port == (over_tls ? 443 : 80)) request.facts.readable = net::Readable::kYes;

  TRY(add_operations(request, question.operations));
  net::PushFacts& push = request.facts.push;
  for (const std::string& ref : question.refs)
    push.updates.push_back({TRY(parse_ref_pattern(ref)), "old", "new"});
  request.facts.is_examined = push.is_understood = !push.updates.empty();

  Decision decision = decide(policy, request);
  const auto route = policy.limits.tokens ? model_route(policy, request) : std::nullopt;
  if (route && decision.action != Action::kDeny) {
    decision.reason +=
        concat("; it counts against the cap of ", format_token_count(*policy.limits.tokens),
               " tokens", route->is_certain ? "" : ", if its body names a model");
  }
  const Endpoint destination{request.host.str(), request.port};
  if (decision.action == Action::kDeny || policy.routes.contains(destination)) return decision;
  return refuse_addresses(destination, addresses, own_addresses,
                          may_be_private(policy, destination))
      .value_or(decision);
}

}  // namespace redoubt::policy
