#include "net/http2_fields.h"

namespace redoubt::net {
namespace {

void set_framing(MessageHead& head, bool has_body) {
  if (!has_body) return;
  const auto length = parse_unsigned(head.headers.first("content-length"));
  // In HTTP/1, only a chunked message can have trailers.
  const bool has_trailers =
      head.headers.has("trailer") ||
      join(head.headers.tokens("content-type"), "").starts_with("application/grpc");
  head.framing = length && !has_trailers ? Framing::kLength : Framing::kChunked;
  head.length = head.framing == Framing::kLength ? *length : 0;
}

// Clients show it, and HTTP/2 has none.
std::string_view reason_for(int status) {
  constexpr std::pair<int, std::string_view> kReasons[] = {{100, "Continue"},
                                                           {200, "OK"},
                                                           {201, "Created"},
                                                           {204, "No Content"},
                                                           {206, "Partial Content"},
                                                           {301, "Moved Permanently"},
                                                           {302, "Found"},
                                                           {304, "Not Modified"},
                                                           {400, "Bad Request"},
                                                           {401, "Unauthorized"},
                                                           {403, "Forbidden"},
                                                           {404, "Not Found"},
                                                           {429, "Too Many Requests"},
                                                           {500, "Internal Server Error"},
                                                           {502, "Bad Gateway"},
                                                           {503, "Service Unavailable"}};
  for (const auto& [number, reason] : kReasons) {
    if (number == status) return reason;
  }
  return {};
}

}  // namespace

Result<MessageHead> head_from_fields(Headers fields, bool has_body) {
  MessageHead head{.keep_alive = true};
  const Strings crumbs = fields.values("cookie");
  std::optional<std::string> authority;
  for (Header& field : fields) {
    const std::string_view name = field.name;
    if (name == ":method") head.method = std::move(field.value);
    if (name == ":path") head.target = std::move(field.value);
    if (name == ":status") head.status = static_cast<int>(parse_unsigned(field.value).value_or(0));
    if (name == ":authority" && !authority) authority = std::move(field.value);
  }
  head.headers = std::move(fields);
  head.headers.remove_if([](const Header& field) { return field.name.starts_with(':'); });
  if (!crumbs.empty()) head.headers.set("cookie", join(crumbs, "; "));
  if (authority && !head.headers.has("host")) head.headers.add("host", *authority);
  if (authority && !equal_ignoring_case(head.headers.first("host"), *authority))
    return fail("Host and :authority disagree");
  if (head.method.empty() && head.status < 100) return fail("the server's status is not valid");
  head.reason = reason_for(head.status);
  set_framing(head, has_body && (head.status == 0 || head.status >= 200));
  return head;
}

Headers regular_fields(Headers headers) {
  remove_hop_headers(headers);
  for (Header& header : headers) header.name = lower_case(header.name);
  headers.remove_if([](const Header& header) {
    const std::string_view name = header.name;
    return name == "host" || name == "content-length" ||
           (name == "te" && header.value != "trailers");
  });
  return headers;
}

Headers fields_from_head(MessageHead head, bool over_tls) {
  Headers fields;
  if (head.status != 0) {
    fields.add(":status", concat(head.status));
  } else {
    fields.add(":method", head.method);
    fields.add(":scheme", over_tls ? "https" : "http");
    fields.add(":authority", join(head.headers.values("host"), ""));
    // A query may contain a key.
    fields.add({":path", head.target, true});
  }
  std::optional<std::string> length;
  if (head.framing == Framing::kLength) length = std::to_string(head.length);
  // A reply to HEAD says how long the body would have been.
  if (head.framing == Framing::kNoBody && head.headers.has("content-length"))
    length = head.headers.first("content-length");
  for (Header& field : regular_fields(std::move(head.headers))) fields.add(std::move(field));
  if (length) fields.add("content-length", *length);
  return fields;
}

}  // namespace redoubt::net
