#include "net/http2_fields.h"

namespace redoubt::net {
namespace {

void set_framing(MessageHead& head, bool has_body) {
  const Strings lengths = head.headers.values("content-length");
  const auto length = lengths.empty() ? std::nullopt : parse_unsigned(lengths[0]);
  // In HTTP/1, only a chunked message can have trailers.
  const bool has_trailers =
      !head.headers.values("trailer").empty() ||
      join(head.headers.tokens("content-type"), "").starts_with("application/grpc");
  if (!has_body) return;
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

Result<MessageHead> head_from_fields(const Headers& fields, bool has_body) {
  MessageHead head{.keep_alive = true};
  Strings crumbs;
  for (const Header& field : fields) {
    if (field.name == ":method") head.method = field.value;
    if (field.name == ":path") head.target = field.value;
    if (field.name == ":status")
      head.status = static_cast<int>(parse_unsigned(field.value).value_or(0));
    if (field.name == "cookie") {
      crumbs.push_back(field.value);
    } else if (!field.name.starts_with(':')) {
      head.headers.add(field.name, field.value);
    }
  }
  if (!crumbs.empty()) head.headers.add("cookie", join(crumbs, "; "));
  if (const Strings authority = fields.values(":authority"); !authority.empty()) {
    const Strings hosts = head.headers.values("host");
    if (hosts.empty()) head.headers.add("host", authority[0]);
    if (!hosts.empty() && !equal_ignoring_case(hosts[0], authority[0]))
      return fail("Host and :authority disagree");
  }
  if (head.method.empty() && head.status < 100) return fail("the server's status is not valid");
  head.reason = reason_for(head.status);
  set_framing(head, has_body && (head.status == 0 || head.status >= 200));
  return head;
}

Headers regular_fields(const Headers& headers) {
  Headers kept = headers;
  remove_hop_headers(kept);
  Headers fields;
  for (const Header& header : kept) {
    const std::string name = lower_case(header.name);
    if (name == "host" || name == "content-length" || (name == "te" && header.value != "trailers"))
      continue;
    fields.add({name, header.value, header.is_secret});
  }
  return fields;
}

Headers fields_from_head(const MessageHead& head, bool over_tls) {
  Headers fields;
  if (head.status != 0) {
    fields.add(":status", concat(head.status));
  } else {
    fields.add(":method", head.method);
    fields.add(":scheme", over_tls ? "https" : "http");
    fields.add(":authority", join(head.headers.values("host"), ""));
    // A query may hold a key.
    fields.add({":path", head.target, true});
  }
  for (const Header& field : regular_fields(head.headers)) fields.add(field);
  const Strings declared = head.headers.values("content-length");
  if (head.framing == Framing::kLength) fields.add("content-length", concat(head.length));
  // A reply to HEAD says how long the body would have been.
  if (head.framing == Framing::kNoBody && !declared.empty())
    fields.add("content-length", declared[0]);
  return fields;
}

}  // namespace redoubt::net
