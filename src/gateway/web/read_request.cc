#include "gateway/web/read_request.h"

namespace redoubt::gateway {

bool is_readable(const net::MessageHead& request, const Destination& destination) {
  const bool has_body = request.framing != net::Framing::kNoBody &&
                        (request.framing != net::Framing::kLength || request.length > 0);
  return !has_body && destination.port == (destination.over_tls ? 443 : 80) &&
         (request.method == "GET" || request.method == "HEAD");
}

net::MessageHead build_read(const WebUrl& url, bool is_head) {
  net::MessageHead request{.method = is_head ? "HEAD" : "GET", .target = url.target};
  request.headers.add("Host", url.host.str());
  request.headers.add("User-Agent", "Mozilla/5.0 (compatible; redoubt)");
  request.headers.add("Accept", "*/*");
  // The one coding that every client takes.
  request.headers.add("Accept-Encoding", "identity");
  return request;
}

void filter_read_reply(net::Headers& headers) {
  // A cookie could not come back, but could be set for a parent domain, and so reach a listed host.
  // The rest would have a client resume, retry or send reports.
  constexpr std::string_view kRemoved[] = {"set-cookie", "set-cookie2", "accept-ranges",
                                           "accept-ch",  "critical-ch", "reporting-endpoints",
                                           "report-to",  "nel"};
  for (const std::string_view name : kRemoved) headers.remove(name);
}

}  // namespace redoubt::gateway
