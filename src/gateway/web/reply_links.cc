#include "gateway/web/reply_links.h"

#include <algorithm>
#include <utility>

#include "policy/read_budget.h"

namespace redoubt::gateway {
namespace {

bool may_have_links(const net::Headers& headers) {
  constexpr std::string_view kWords[] = {"text/", "json", "xml", "script", "markdown", "yaml"};
  const std::string type = lower_case(cut(headers.first("content-type"), ';').before);
  return type.empty() ||
         std::ranges::any_of(kWords, [&](std::string_view word) { return has_text(type, word); });
}

}  // namespace

ReplyLinks::ReplyLinks(WebUrl page, Sink sink, Budget& memory)
    : base_(std::move(page)),
      sink_(std::move(sink)),
      scanner_([this](std::string_view link, bool is_base) { take(link, is_base); }),
      memory_(memory) {}

void ReplyLinks::see_head(const net::MessageHead& reply) {
  const net::Headers& headers = reply.headers;
  for (const char* name : {"location", "content-location"}) {
    if (headers.has(name)) take(headers.first(name), false);
  }
  for (const std::string& list : headers.values("link")) {
    for (Halves rest = cut(list, '<'); rest.found; rest = cut(rest.after, '<')) {
      rest = cut(rest.after, '>');
      take(rest.before, false);
    }
  }
  scanner_.read(headers.first("refresh"));
  scanner_.finish();
  auto decoder = net::ContentDecoder::create(headers.tokens("content-encoding"));
  if (!decoder || !may_have_links(headers)) return;
  if (*decoder && !(memory_ && memory_->grow(net::ContentDecoder::kMaxMemory))) return;
  decoder_ = std::move(*decoder);
  unscanned_ = kMaxScannedSize;
}

bool ReplyLinks::see_body(std::string_view& piece) {
  if (unscanned_ == 0) return false;
  const Result<std::string_view> plain =
      decoder_ ? decoder_->decode(piece) : Result<std::string_view>(std::exchange(piece, {}));
  const std::string_view scanned = plain ? plain->substr(0, unscanned_) : std::string_view();
  unscanned_ -= scanned.size();
  scanner_.read(scanned);
  if (!plain || unscanned_ == 0 || is_full()) stop_scanning();
  return decoder_ && !scanned.empty();
}

void ReplyLinks::see_end() {
  if (unscanned_ > 0) scanner_.finish();
  stop_scanning();
}

void ReplyLinks::stop_scanning() {
  unscanned_ = 0;
  decoder_.reset();
  memory_.reset();
}

bool ReplyLinks::is_full() const {
  return last_rank_ == policy::kMaxLinkRank || resolved_size_ > kMaxScannedSize;
}

void ReplyLinks::take(std::string_view link, bool is_base) {
  if (is_full()) return;
  resolved_size_ += base_.host.str().size() + base_.target.size() + link.size();
  const std::vector<WebUrl> urls = urls_of_link(base_, link);
  for (const WebUrl& url : urls) {
    if (last_rank_ < policy::kMaxLinkRank) sink_(url, ++last_rank_);
  }
  if (is_base && !std::exchange(has_base_tag_, true) && !urls.empty()) base_ = urls[0];
}

}  // namespace redoubt::gateway
