#include "frontends/http/worker/reply_text.h"

#include "frontends/http/http/fault.h"
#include "net/http1.h"

namespace redoubt::http {
namespace {

// On every reply, so that no file of a sandbox's can pass for a page either.
constexpr std::pair<std::string_view, std::string_view> kGuardHeaders[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cache-Control", "no-store"}};

}  // namespace

std::string serialize_reply_head(const ReplyHead& head, bool stays_open) {
  net::MessageHead reply{.status = head.status,
                         .reason = std::string(status_phrase(head.status)),
                         .framing = head.framing,
                         .length = head.length};
  for (const HeaderField& field : head.headers) reply.headers.add(field.name, field.value);
  if (!stays_open) reply.headers.add("Connection", "close");
  for (const auto& [name, value] : kGuardHeaders) reply.headers.add(name, value);
  return net::serialize_head(reply);
}

std::string serialize_error(const Error& error, bool omits_body) {
  const std::string body = error_json(error) + "\n";
  const ReplyHead head{.status = status_of(error),
                       .headers = {{"Content-Type", "application/json"}},
                       .framing = net::Framing::kLength,
                       .length = body.size()};
  return serialize_reply_head(head, false) + (omits_body ? "" : body);
}

}  // namespace redoubt::http
