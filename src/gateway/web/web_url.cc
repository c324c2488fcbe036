#include "gateway/web/web_url.h"

#include <utility>

#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

// What a client escapes, besides spaces and controls. A RequestTarget's path has no bytes
// above ASCII, whoever wrote it.
struct Escaping {
  std::string_view in_path;
  std::string_view in_query;
  bool above_ascii = false;
};
constexpr Escaping kEscapings[] = {{"\"<>^`{}", "\"<>'", true},   // the URL Standard
                                   {"\"<>^`{}|", "\"<>'", true},  // Chromium
                                   {"", "", false}};              // curl

std::string escape_part(std::string_view text, std::string_view special, bool above_ascii) {
  std::string escaped;
  for (const char byte : text) {
    const auto value = static_cast<unsigned char>(byte);
    if (value <= ' ' || value == 0x7f || (above_ascii && value > 0x7f) || contains(special, byte)) {
      escaped += net::encode_escapes({&byte, 1});
    } else {
      escaped += byte;
    }
  }
  return escaped;
}

std::string escape_target(std::string_view target, const Escaping& how) {
  const std::string_view path = cut(target, '?').before;
  return escape_part(path, how.in_path, how.above_ascii) +
         escape_part(target.substr(path.size()), how.in_query, how.above_ascii);
}

// As browsers do before they resolve it.
std::string clean_link(std::string_view link) {
  std::string cleaned(cut(trim(link), '#').before);
  std::erase_if(cleaned, [](char byte) { return byte == '\t' || byte == '\r' || byte == '\n'; });
  const std::string_view path = cut(cleaned, '?').before;
  return concat(replace_all(std::string(path), "\\", "/"), cleaned.substr(path.size()));
}

std::optional<WebUrl> resolve_absolute(std::string_view link) {
  const Result<net::Url> url = net::parse_url(link);
  if (!url || url->scheme.empty()) return std::nullopt;
  const bool over_tls = url->scheme == "https";
  const Result<net::HostName> host = net::HostName::parse(url->authority.host);
  const uint16_t usual_port = over_tls ? 443 : 80;
  if (!host || url->authority.port.value_or(usual_port) != usual_port) return std::nullopt;
  return WebUrl{over_tls, *host, url->target.empty() ? "/" : url->target};
}

// The target is left unescaped, and with its dot segments.
std::optional<WebUrl> resolve_link(const WebUrl& page, const std::string& link) {
  if (link.starts_with("//")) return resolve_absolute((page.over_tls ? "https:" : "http:") + link);
  if (link.find(':') < link.find_first_of("/?")) return resolve_absolute(link);
  if (link.empty()) return page;
  std::string_view kept = link.starts_with('/') ? "" : cut(page.target, '?').before;
  if (!link.starts_with('?')) kept = kept.substr(0, kept.rfind('/') + 1);
  return WebUrl{page.over_tls, page.host, concat(kept, link)};
}

}  // namespace

std::string WebUrl::str() const {
  return concat(over_tls ? "https://" : "http://", host.str(), target);
}

std::vector<WebUrl> urls_of_link(const WebUrl& page, std::string_view link) {
  const std::optional<WebUrl> resolved = resolve_link(page, clean_link(link));
  if (!resolved) return {};
  std::vector<WebUrl> urls;
  std::string previous;
  for (const Escaping& escaping : kEscapings) {
    const std::string escaped = escape_target(resolved->target, escaping);
    if (std::exchange(previous, escaped) == escaped) continue;
    const Result<net::RequestTarget> target = net::RequestTarget::parse(escaped);
    if (!target) continue;
    for (const bool over_tls : {resolved->over_tls, true}) {
      WebUrl url{over_tls, resolved->host, target->str()};
      if (!contains(urls, url)) urls.push_back(std::move(url));
    }
  }
  return urls;
}

}  // namespace redoubt::gateway
