#include "gateway/refusal/refusal.h"

#include <algorithm>

#include "base/unicode.h"
#include "gateway/refusal/dialect.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kLongestRefusal = 4096;
constexpr size_t kLongestRefusalInHead = 2048;

struct OwnStatus {
  ErrorKind kind;
  int status;
  std::string_view reason;
};

// By the kind of error. The last is for any other.
constexpr OwnStatus kOwnStatuses[] = {
    {ErrorKind::kMalformed, 400, "Bad Request"},
    {ErrorKind::kDenied, 403, "Forbidden"},
    {ErrorKind::kTooLarge, 413, "Content Too Large"},
    {ErrorKind::kHeadTooLarge, 431, "Request Header Fields Too Large"},
    {ErrorKind::kOverloaded, 503, "Service Unavailable"},
    {ErrorKind::kOther, 502, "Bad Gateway"}};

std::string_view reason_phrase(int status) {
  const auto* own = std::ranges::find(kOwnStatuses, status, &OwnStatus::status);
  return own == std::end(kOwnStatuses) ? "OK" : own->reason;
}

// A long text loses its middle, where it quotes the request. The user's reason is near the end.
std::string shortened(std::string text, size_t most) {
  if (text.size() <= most) return text;
  const auto character_start = [&](size_t at) {
    while ((static_cast<unsigned char>(text[at]) & 0xc0) == 0x80) ++at;
    return at;
  };
  constexpr std::string_view kGap = " ... ";
  const size_t from = character_start(most / 4);
  const size_t to = character_start(text.size() - (most - from - kGap.size()));
  return text.replace(from, to - from, kGap);
}

OwnReply as_plain_text(const refusal::Refusal& refusal) {
  // The go command shows nothing of a longer line.
  constexpr size_t kLongestForGo = 640;
  const bool is_go = refusal.header("user-agent").starts_with("Go-http-client/");
  return refusal.reply("text/plain; charset=utf-8",
                       shortened(refusal.text, is_go ? kLongestForGo : SIZE_MAX) + "\n");
}

OwnReply in_own_dialect(const refusal::Refusal& refusal) {
  using namespace refusal;
  // Bedrock is AWS before it is a model API, and GitHub's MCP server is MCP before it is GitHub.
  for (const auto dialect :
       {as_git, as_grpc, as_json_rpc, as_aws, as_package_registry, as_model_api, as_web_api}) {
    if (Wording worded = dialect(refusal)) return std::move(*worded);
  }
  return as_plain_text(refusal);
}

}  // namespace

namespace refusal {

bool Refusal::header_has(std::string_view name, std::string_view lower_case_part) const {
  return has_text(lower_case(join(request.head.headers.values(name), ",")), lower_case_part);
}

std::string Refusal::ascii_text() const {
  std::string ascii;
  for (const char byte : text) {
    const bool is_ascii = static_cast<unsigned char>(byte) < 0x80;
    ascii += is_ascii ? std::string(1, byte) : "%" + upper_case(to_hex({&byte, 1}));
  }
  return shortened(std::move(ascii), kLongestRefusalInHead);
}

OwnReply Refusal::reply(std::string_view content_type, std::string body) const {
  OwnReply made{.head = {.status = status, .framing = net::Framing::kLength},
                .body = std::move(body)};
  made.head.headers.add("Content-Type", content_type);
  return made;
}

OwnReply with_status(int status, OwnReply reply) {
  reply.head.status = status;
  // A client may cache a 200, and the user may allow the next request.
  reply.head.headers.add("Cache-Control", "no-store");
  return reply;
}

}  // namespace refusal

int own_status(const Error& error) {
  return std::find_if(std::begin(kOwnStatuses), std::end(kOwnStatuses) - 1,
                      [&](const OwnStatus& own) { return own.kind == error.kind; })
      ->status;
}

BodyNeed body_need(const net::MessageHead& request) {
  if (refusal::is_git_call(request)) return BodyNeed::kStartAndRest;
  return refusal::is_mcp_call(request) ? BodyNeed::kMessage : BodyNeed::kNone;
}

OwnReply word_refusal(const RefusedRequest& request, const Error& error) {
  const refusal::Refusal refusal{
      request, own_status(error),
      shortened("redoubt: " + printable(error.message), kLongestRefusal)};
  OwnReply reply = in_own_dialect(refusal);
  net::MessageHead& head = reply.head;
  head.reason = reason_phrase(head.status);
  // Many clients show only the status line: pnpm, Maven, apt, wget, Python's urllib.
  if (head.status != 200) head.reason += concat(" (", refusal.ascii_text(), ")");
  head.length = reply.body.size();
  if (request.head.method == "HEAD") head.framing = net::Framing::kNoBody;
  head.headers.add("X-Content-Type-Options", "nosniff");
  head.headers.add("redoubt-verdict", refusal.status == 502 ? "error" : "deny");
  return reply;
}

}  // namespace redoubt::gateway
