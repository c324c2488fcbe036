#include "gateway/broker/wide_range.h"

namespace redoubt::gateway {
namespace {

constexpr uint64_t kLargestOffset = uint64_t{1} << 62;

std::optional<uint64_t> parse_offset(std::string_view text) {
  const auto offset = parse_unsigned(trim(text));
  return offset ? std::optional(std::min(*offset, kLargestOffset)) : std::nullopt;
}

}  // namespace

std::optional<WideRange> WideRange::widen(net::MessageHead& request, uint64_t margin) {
  if (!request.headers.has("range")) return std::nullopt;
  const std::string asked = lower_case(join(request.headers.values("range"), ","));
  request.headers.remove("range");
  const Halves ends = cut(cut(asked, '=').after, '-');
  WideRange range;
  range.first_ = parse_offset(ends.before);
  range.last_ = parse_offset(ends.after);
  const bool is_whole =
      (range.first_ || ends.before.empty()) && (range.last_ || ends.after.empty());
  if (!asked.starts_with("bytes=") || !ends.found || !is_whole || (!range.first_ && !range.last_))
    return std::nullopt;
  const std::string first =
      range.first_ ? concat(*range.first_ - std::min(*range.first_, margin)) : "";
  request.headers.add(
      "Range", concat("bytes=", first, "-", range.last_ ? concat(*range.last_ + margin) : ""));
  return range;
}

Result<> WideRange::narrow(net::MessageHead& reply) {
  const std::string given = join(reply.headers.values("content-range"), ",");
  const Halves parts = cut(cut(given, ' ').after, '/');
  const auto from = parse_offset(cut(parts.before, '-').before);
  const auto to = parse_offset(cut(parts.before, '-').after);
  if (!from || !to || *to < *from) return fail("its Content-Range is not one range of bytes");

  const uint64_t end = first_ && last_ ? std::min(*to, *last_) + 1 : *to + 1;
  const uint64_t begin = std::max(*from, first_ ? *first_ : end - std::min(end, last_.value_or(0)));
  to_skip_ = begin - *from;
  to_keep_ = end - std::min(end, begin);
  reply.headers.set("Content-Range", to_keep_ > 0
                                         ? concat("bytes ", begin, "-", end - 1, "/", parts.after)
                                         : concat("bytes */", parts.after));
  if (to_keep_ == 0) {
    reply.status = 416;
    reply.reason = "Range Not Satisfiable";
  }
  reply.headers.set("Content-Length", concat(to_keep_));
  if (reply.framing == net::Framing::kLength) reply.length = to_keep_;
  return {};
}

std::string_view WideRange::cut_margins(std::string_view piece) {
  const size_t skipped = std::min<uint64_t>(to_skip_, piece.size());
  to_skip_ -= skipped;
  piece = piece.substr(skipped, to_keep_);
  to_keep_ -= piece.size();
  return piece;
}

}  // namespace redoubt::gateway
