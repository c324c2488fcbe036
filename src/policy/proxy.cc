#include "policy/proxy.h"

#include <algorithm>

#include "net/request_target.h"
#include "policy/values.h"

namespace redoubt::policy {
namespace {

// As curl does, this prefers the lower-case name.
Result<std::optional<Proxy>> proxy_from(const Environment& host, const std::string& scheme_name) {
  for (const std::string& name :
       {scheme_name, upper_case(scheme_name), std::string("all_proxy"), std::string("ALL_PROXY")}) {
    const std::string value = variable(host, name);
    if (!trim(value).empty()) return TRY(located(parse_proxy(value), "$" + name));
  }
  return std::nullopt;
}

}  // namespace

Result<Proxy> parse_proxy(std::string_view text) {
  text = trim(text);
  if (const size_t end = text.find("://"); end != std::string_view::npos) {
    if (!equal_ignoring_case(text.substr(0, end), "http")) {
      return fail("the proxy must be a plain HTTP one", "write it as http://proxy.example:3128");
    }
    text.remove_prefix(end + 3);
  }
  Proxy proxy;
  if (const size_t at = text.rfind('@'); at != std::string_view::npos) {
    proxy.login = net::decode_escapes(text.substr(0, at));
    if (!has_text(proxy.login, ":")) proxy.login += ':';
    text.remove_prefix(at + 1);
  }
  const net::Url url = TRY(net::parse_url(text));
  if (url.target.size() > 1)
    return fail("a proxy has no path", "write it as http://proxy.example:3128");
  proxy.endpoint =
      TRY(parse_endpoint(Endpoint{url.authority.host, url.authority.port.value_or(80)}.str()));
  return proxy;
}

ProxyChoice::ProxyChoice(const Policy& policy, const Environment& host)
    : for_http_(policy.upstream_proxy ? policy.upstream_proxy : proxy_from(host, "http_proxy")),
      for_others_(policy.upstream_proxy ? policy.upstream_proxy : proxy_from(host, "https_proxy")) {
  const std::string list = variable(host, host.contains("no_proxy") ? "no_proxy" : "NO_PROXY");
  exemptions_ = split(replace_all(lower_case(list), " ", ","), ',');
}

bool ProxyChoice::is_exempt(const Endpoint& destination) const {
  return std::ranges::any_of(exemptions_, [&](std::string_view entry) {
    if (entry == "*") return true;
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const Halves place = cut(entry, ':');
    const auto name = net::HostName::parse(place.before);
    return name &&
           (destination.host == name->str() || destination.host.ends_with("." + name->str())) &&
           (!place.found || parse_unsigned(place.after) == destination.port);
  });
}

Result<std::optional<Proxy>> ProxyChoice::proxy_for(const Endpoint& destination) const {
  if (is_exempt(destination)) return std::nullopt;
  return destination.port == 80 ? for_http_ : for_others_;
}

}  // namespace redoubt::policy
