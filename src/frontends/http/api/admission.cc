#include "frontends/http/api/admission.h"

#include <algorithm>

#include "frontends/http/http/fault.h"

namespace redoubt::http {
namespace {

bool is_named_host(const ServerSettings& settings, const std::string& host) {
  return std::ranges::any_of(settings.hosts,
                             [&](const net::Authority& named) { return named.host == host; });
}

// Any port will do, since a tunnel such as ssh's may have changed it.
bool is_own_host(const ServerSettings& settings, std::string_view header) {
  const auto authority = net::parse_authority(header);
  if (!authority) return false;
  if (const auto address = net::IpAddress::parse(authority->host)) {
    return is_loopback(*address) || *address == settings.listen.address ||
           settings.listen.is_wildcard() || is_named_host(settings, address->str());
  }
  const auto name = net::HostName::parse(authority->host);
  return name && (name->str() == "localhost" || is_named_host(settings, name->str()));
}

// The origins, besides the server's own, from which a page's requests can reach only this server:
// its own port under its certificate, and what the operator has named with --host. Another port of
// the same host may be another program's.
Strings vouched_origins(const ServerParts& server, const net::Headers& headers) {
  const ServerSettings& settings = server.settings;
  const std::string host = lower_case(join(headers.values("host"), ","));
  const auto authority = net::parse_authority(host);
  if (!authority) return {};
  const auto own = net::parse_url(server.sessions.url());
  const bool has_tls = !settings.tls_key.empty();
  const auto is_vouched = [&](uint16_t usual_port) {
    const uint16_t port = authority->port.value_or(usual_port);
    const bool is_own_port = own && own->authority.port == port;
    const auto names_it = [&](const net::Authority& named) {
      return named.host == authority->host &&
             (named.port ? named.port == port : is_own_port || port == usual_port);
    };
    return (has_tls && is_own_port) || std::ranges::any_of(settings.hosts, names_it);
  };
  Strings origins;
  if (is_vouched(443)) origins.push_back("https://" + host);
  if (!has_tls && is_vouched(80)) origins.push_back("http://" + host);
  return origins;
}

}  // namespace

Result<> check_host_and_origin(const ServerSettings& settings, const net::Headers& headers) {
  const Strings hosts = headers.values("host");
  if (hosts.size() != 1) return fail_input("a request needs one Host header", "send just one");
  if (!is_own_host(settings, hosts[0])) {
    return fail(ErrorKind::kWrongHost, concat("this server is not '", hosts[0].substr(0, 300), "'"),
                "use its address or localhost, or have it started with --host NAME");
  }
  for (const std::string& origin : headers.values("origin")) {
    // A proxy in front may have ended TLS.
    if (equal_ignoring_case(origin, "https://" + hosts[0])) continue;
    if (settings.tls_key.empty() && equal_ignoring_case(origin, "http://" + hosts[0])) continue;
    return fail(ErrorKind::kDenied,
                concat("a page of '", origin.substr(0, 300), "' may not use this server"),
                "call it from a program, or from its own console");
  }
  return {};
}

Result<ApiCaller> authenticate(const ServerParts& server, const net::Headers& headers) {
  const Strings values = headers.values("authorization");
  const Halves halves = cut(values.size() == 1 ? std::string_view(values[0]) : "", ' ');
  if (!equal_ignoring_case(halves.before, "bearer")) {
    return fail(ErrorKind::kUnauthenticated, "the request has no token",
                "send Authorization: Bearer TOKEN; for one: redoubt serve --token default");
  }
  const std::string_view token = trim(halves.after);
  if (auto caller = TRY(server.tokens.identify(token))) return std::move(*caller);
  if (auto caller = TRY(server.sessions.identify(token, vouched_origins(server, headers))))
    return std::move(*caller);
  return fail(ErrorKind::kUnauthenticated, "the token is not one of this server's, or was revoked",
              "get one where the server runs: redoubt serve --token NAME");
}

}  // namespace redoubt::http
