#include "gateway/http/request.h"

#include <algorithm>

#include "net/request_facts.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

Result<> check_agrees(const net::Authority& named, const Destination& destination) {
  const bool is_loopback = named.host == "127.0.0.1" || named.host == "::1";
  const net::HostName host = TRY(net::HostName::parse(is_loopback ? "localhost" : named.host));
  if (host == destination.host && named.port.value_or(destination.port) == destination.port) {
    return {};
  }
  return Failure(Error{.message = concat("the request names ", host.str(), " on a connection to ",
                                         destination.host.str(), ":", destination.port),
                       .kind = ErrorKind::kDenied});
}

constexpr std::string_view kRewrittenHeaders[] = {"host", "te"};
// Some servers and CDNs take the site or the path from these.
constexpr std::string_view kRedirectingHeaders[] = {"x-forwarded-host", "x-host", "forwarded",
                                                    "x-original-url", "x-rewrite-url"};
constexpr std::string_view kOverridingHeaders[] = {"x-http-method-override", "x-http-method",
                                                   "x-method-override"};

constexpr std::string_view kOverridingParameters[] = {"_method", "_httpmethod", "$httpmethod",
                                                      "x-http-method-override"};
constexpr std::string_view kTrailerWords[] = {"checksum", "digest", "md5",     "sha",    "crc",
                                              "hash",     "status", "message", "timing", "trailer"};

}  // namespace

Result<> make_canonical(net::MessageHead& request, const Destination& destination) {
  if (!net::is_http_token(request.method)) return fail("the request has no method");
  const size_t hosts = request.headers.count("host");
  if (hosts > 1 || (hosts == 0 && !request.is_version_1_0)) {
    return fail("a request needs exactly one Host header");
  }
  const std::string_view named = request.headers.first("host");
  if (hosts > 0 && named != destination.host.str())
    TRY(check_agrees(TRY(net::parse_authority(named)), destination));
  if (!request.target.starts_with('/')) {
    const net::Url url = TRY(net::parse_url(request.target));
    if (url.scheme.empty()) return fail("the gateway is no proxy: connect to the host itself");
    TRY(check_agrees(url.authority, destination));
    request.target = url.target.empty() ? "/" : url.target;
  }
  request.target = TRY(net::RequestTarget::parse(request.target)).str();

  net::remove_hop_headers(request.headers);
  const bool usual_port = destination.port == (destination.over_tls ? 443 : 80);
  const bool wants_trailers = contains(request.headers.tokens("te"), "trailers");
  net::Headers kept;
  kept.add("Host", concat(destination.host.str(), usual_port ? "" : concat(":", destination.port)));
  for (net::Header& header : request.headers) {
    if (net::is_read_as_any(header.name, kRewrittenHeaders)) continue;
    if (net::is_read_as_any(header.name, kRedirectingHeaders)) continue;
    // Some servers would read these for the framing that they look like.
    if (net::is_read_as(header.name, "transfer-encoding") ||
        (net::is_read_as(header.name, "content-length") && has_text(header.name, "_")))
      return fail("the length of the message is ambiguous");
    kept.add(std::move(header));
  }
  if (wants_trailers) kept.add("TE", "trailers");
  request.headers = std::move(kept);
  return {};
}

bool has_form(const net::MessageHead& request) {
  return request.framing != net::Framing::kNoBody &&
         has_text(lower_case(join(request.headers.values("content-type"), ",")),
                  "x-www-form-urlencoded");
}

bool is_method_parameter(std::string_view name) {
  return contains(kOverridingParameters, name);
}

Strings method_overrides(const net::MessageHead& request, std::string_view form) {
  constexpr size_t kLongestList = 256;
  Strings methods;
  const auto add = [&](std::string_view list) {
    if (list.size() > kLongestList) methods.resize(net::kMaxMethodOverrides + 1);
    for (const std::string& item : split(list.substr(0, kLongestList), ',')) {
      std::string method = upper_case(trim(item));
      if (methods.size() <= net::kMaxMethodOverrides && !contains(methods, method))
        methods.push_back(std::move(method));
    }
  };
  for (const net::Header& header : request.headers) {
    if (net::is_read_as_any(header.name, kOverridingHeaders)) add(header.value);
  }
  for (const std::string_view parameters : {cut(request.target, '?').after, form}) {
    net::for_each_parameter(parameters, [&](const std::string& name, std::string_view value) {
      if (is_method_parameter(name)) add(net::decode_escapes(value));
    });
  }
  return methods;
}

net::Headers harmless_trailers(const net::Headers& trailers) {
  net::Headers kept;
  for (const net::Header& field : trailers) {
    const std::string name = lower_case(field.name);
    if (std::ranges::any_of(kTrailerWords,
                            [&](std::string_view word) { return has_text(name, word); }))
      kept.add(field);
  }
  return kept;
}

bool asks_for_websocket(const net::MessageHead& request) {
  return request.method == "GET" && request.framing == net::Framing::kNoBody &&
         contains(request.headers.tokens("upgrade"), "websocket");
}

}  // namespace redoubt::gateway
