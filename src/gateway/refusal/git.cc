// git reads the body of no failed POST, so a denial is a 200 in packet lines. Its first request, a
// GET of info/refs, needs nothing from here: git shows a plain text reply to that.
#include "gateway/examine/git_request.h"
#include "gateway/refusal/dialect.h"

namespace redoubt::gateway::refusal {
namespace {

constexpr std::string_view kPushRequestType = "application/x-git-receive-pack-request";
constexpr std::string_view kFetchRequestType = "application/x-git-upload-pack-request";
constexpr std::string_view kFlushPacket = "0000";

std::string packet_line(std::string_view data) {
  const size_t size = data.size() + kFlushPacket.size();
  const std::string length = {static_cast<char>(size >> 8), static_cast<char>(size)};
  return concat(to_hex(length), data);
}

// Band 1 is the data. The older side-band has packets of at most 1,000 bytes.
std::string in_side_band(std::string_view data) {
  constexpr size_t kLargestPiece = 995;
  std::string packets;
  for (size_t at = 0; at < data.size(); at += kLargestPiece)
    packets += packet_line(concat('\1', data.substr(at, kLargestPiece)));
  return concat(packets, kFlushPacket);
}

// They follow a NUL in the first line that has one.
std::string_view push_capabilities(std::string_view body) {
  while (const auto size = parse_unsigned(body.substr(0, kFlushPacket.size()), 16)) {
    if (*size <= kFlushPacket.size() || *size > body.size()) break;
    if (const Halves line = cut(body.substr(0, *size), '\0'); line.found) return line.after;
    body.remove_prefix(*size);
  }
  return {};
}

// report-status, which report-status-v2 extends.
std::string push_report(const Refusal& refusal) {
  constexpr size_t kMostRefsExplained = 10;
  const net::PushFacts push = read_push(refusal.request.body, true);
  std::string report =
      packet_line(concat("unpack ", push.is_understood ? "ok" : refusal.text, "\n"));
  for (size_t i = 0; i < push.updates.size(); ++i) {
    const std::string_view reason =
        i < kMostRefsExplained ? std::string_view(refusal.text) : "refused by redoubt";
    report += packet_line(concat("ng ", push.updates[i].name, " ", reason, "\n"));
  }
  return concat(report, kFlushPacket);
}

Wording as_push_result(const Refusal& refusal) {
  constexpr std::string_view kType = "application/x-git-receive-pack-result";
  // Before a large push git probes with no commands, and shows nothing of the reply.
  if (refusal.request.body == kFlushPacket) return with_status(200, refusal.reply(kType, ""));
  const std::string_view capabilities = push_capabilities(refusal.request.body);
  // Without a report, a 200 would mean that the push has succeeded.
  if (!has_text(capabilities, "report-status")) return std::nullopt;
  const std::string report = push_report(refusal);
  return with_status(
      200,
      refusal.reply(kType, has_text(capabilities, "side-band") ? in_side_band(report) : report));
}

}  // namespace

bool is_git_call(const net::MessageHead& request) {
  const std::string_view type = request.headers.first("content-type");
  return request.method == "POST" && (type == kPushRequestType || type == kFetchRequestType);
}

Wording as_git(const Refusal& refusal) {
  if (refusal.header_has("accept", "application/vnd.git-lfs+json"))
    return refusal.reply("application/vnd.git-lfs+json",
                         JsonObject().text("message", refusal.text).str());
  if (!is_git_call(refusal.request.head) || !refusal.is_denial()) return std::nullopt;
  if (refusal.header("content-type") == kPushRequestType) return as_push_result(refusal);
  return with_status(200, refusal.reply("application/x-git-upload-pack-result",
                                        packet_line("ERR " + refusal.text)));
}

}  // namespace redoubt::gateway::refusal
