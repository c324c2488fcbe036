#include "profiles/endpoint.h"

#include <algorithm>

#include "policy/judge.h"

namespace redoubt::profiles {
namespace {

constexpr uint16_t kHttpPort = 80;
constexpr uint16_t kHttpsPort = 443;
// A shorter value is a word such as "ollama", which a server without keys ignores.
constexpr size_t kShortestLikelyKey = 12;

// People often write 0.0.0.0 for a local server that listens on it.
bool names_loopback(std::string_view host) {
  return contains(Strings{"localhost", "127.0.0.1", "0.0.0.0", "::1"}, lower_case(host));
}

Result<> read_base_url(const std::string& text, policy::ServiceEndpoint& endpoint) {
  const net::Url url = TRY(net::parse_url(text));
  if (url.scheme.empty()) return fail("it is not a URL", "begin it with https://");
  const bool is_local = names_loopback(url.authority.host);
  if (url.scheme == "http" && !is_local) {
    return fail("it names another machine over plain HTTP, and keys are sent only over TLS",
                "use its https:// URL, or forward it to a port of localhost");
  }
  if (url.target.find_first_of("?*") != std::string::npos)
    return fail("a base URL cannot have a query or a *", "end it after its path");
  const uint16_t usual_port = url.scheme == "http" ? kHttpPort : kHttpsPort;
  endpoint.server = {is_local ? "localhost" : TRY(net::HostName::parse(url.authority.host)).str(),
                     url.authority.port.value_or(usual_port)};
  const Strings segments = split(url.target, '/');
  endpoint.prefix =
      segments.empty() ? "" : TRY(policy::parse_path_pattern("/" + join(segments, "/")));
  endpoint.url =
      concat(url.scheme, "://",
             endpoint.server.port == usual_port ? endpoint.server.host : endpoint.server.str(),
             endpoint.prefix);
  return {};
}

// A policy's [env] can change where the client connects, but never where a key may be sent.
void note_overridden_variable(const UserSetup& user, const policy::ServiceEndpoint& endpoint,
                              const std::string& name) {
  const policy::Policy& written = user.context.written;
  const auto set = written.set_variables.find(name);
  if (set == written.set_variables.end()) return;
  const auto host = net::parse_url(set->second).and_then([](const net::Url& url) {
    return net::HostName::parse(url.authority.host);
  });
  const auto is_for_it = [&](const policy::SecretGrant& secret) { return secret.is_for(*host); };
  if (!host || host->str() == endpoint.server.host ||
      std::ranges::any_of(written.secrets, is_for_it))
    return;
  user.notice(concat(name, " is set inside to ", host->str(), ", but the profile ",
                     endpoint.profile, " sends its key only to ", endpoint.server.host,
                     "; to move both, export ", name, " before you run redoubt"));
}

void note_endpoint_above_ceiling(const UserSetup& user, const policy::ServiceEndpoint& endpoint) {
  const policy::Policy* ceiling = user.context.ceiling;
  const net::HostName host = net::HostName::parse(endpoint.server.host).value();
  if (ceiling == nullptr ||
      ceiling->unlisted.value_or(policy::Action::kDeny) != policy::Action::kDeny ||
      !policy::rules_covering(*ceiling, host, endpoint.server.port).empty())
    return;
  user.notice(concat(endpoint.named_by, " names ", endpoint.url, ", which the administrator's ",
                     ceiling->ceiling_file, " does not allow"));
}

void drop_secrets_for_plain_http(policy::Policy& profile, const UserSetup& user,
                                 const policy::ServiceEndpoint& endpoint) {
  for (const policy::SecretGrant& secret : std::exchange(profile.secrets, {})) {
    const UserValue key = user.variable({secret.source.words[0]});
    if (key.text.size() < kShortestLikelyKey) continue;
    user.notice(
        concat(key.place, " is not sent to ", endpoint.url, ", since keys are sent only over TLS"));
  }
}

}  // namespace

Result<policy::ServiceEndpoint> parse_service_endpoint(const UserSetup& user, Provider provider,
                                                       const UserValue& url) {
  policy::ServiceEndpoint endpoint{.profile = user.context.name,
                                   .provider_host = std::string(provider.host),
                                   .provider_prefix = std::string(provider.prefix)};
  const std::string usual = concat("https://", provider.host, provider.prefix);
  TRY(located(read_base_url(url.text.empty() ? usual : url.text, endpoint), url.place));
  if (endpoint.url != usual) {
    endpoint.named_by = url.place;
    note_endpoint_above_ceiling(user, endpoint);
  }
  for (const policy::SecretGrant& secret : user.context.written.secrets) {
    if (secret.is_for(net::HostName::parse(endpoint.server.host).value()))
      endpoint.written_secrets.push_back(secret.variable);
  }
  return endpoint;
}

Result<policy::ServiceEndpoint> move_to_endpoint(policy::Policy& profile, const UserSetup& user,
                                                 Provider provider, const UserValue& url,
                                                 const Strings& variables) {
  policy::ServiceEndpoint endpoint = TRY(parse_service_endpoint(user, provider, url));
  profile.endpoints.push_back(endpoint);
  for (const std::string& name : variables) note_overridden_variable(user, endpoint, name);
  if (endpoint.is_usual()) return endpoint;

  for (policy::NetworkRule& rule : profile.rules) {
    if (rule.host.str() == provider.host) rule = rule_at(endpoint, rule);
  }
  for (policy::SecretGrant& secret : profile.secrets) secret.hosts = {host_pattern_of(endpoint)};
  if (is_plain_http(endpoint)) drop_secrets_for_plain_http(profile, user, endpoint);
  if (endpoint.server.host == "localhost") {
    profile.routes[endpoint.server] = {has_text(url.text, "[::1]") ? "::1" : "127.0.0.1",
                                       endpoint.server.port};
  }
  for (const std::string& name : variables) profile.set_variables[name] = endpoint.url;
  return endpoint;
}

bool is_plain_http(const policy::ServiceEndpoint& endpoint) {
  return endpoint.url.starts_with("http://");
}

policy::NetworkRule rule_at(const policy::ServiceEndpoint& endpoint, policy::NetworkRule rule) {
  rule.host = host_pattern_of(endpoint);
  rule.ports = {endpoint.server.port};
  if (rule.paths.empty()) rule.paths = {endpoint.provider_prefix + "/**"};
  for (std::string& path : rule.paths)
    path.replace(0, endpoint.provider_prefix.size(), endpoint.prefix);
  return rule;
}

policy::HostPattern host_pattern_of(const policy::ServiceEndpoint& endpoint) {
  return policy::HostPattern(net::HostName::parse(endpoint.server.host).value());
}

}  // namespace redoubt::profiles
