#include "gateway/broker/scrubber.h"

#include <algorithm>
#include <cstring>

#include "base/crypto.h"
#include "gateway/broker/prefilter.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

// Anything shorter turns up by chance in a large reply.
constexpr size_t kShortestEncoding = 8;
constexpr size_t kMaxScrubbersKept = 16;

std::string fitted(std::string_view text, size_t length) {
  std::string out(text);
  out.resize(length, 'x');
  return out;
}

// The characters of a base64 text that depend on the value alone, when `offset` bytes precede it.
std::string base64_core(std::string_view value, size_t offset) {
  const size_t first = ((8 * offset) + 5) / 6;
  const size_t end = 8 * (offset + value.size()) / 6;
  return to_base64(concat(std::string(offset, ' '), value)).substr(first, end - first);
}

// As S3 quotes a request whose signature is wrong.
std::string spaced_hex(std::string_view text) {
  std::string out;
  for (const char byte : text) out += concat(out.empty() ? "" : " ", to_hex({&byte, 1}));
  return out;
}

std::string json_escaped(const std::string& text) {
  return replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"");
}

}  // namespace

struct Scrubber::Swaps {
  struct Swap {
    std::string from;
    std::string to;
  };
  std::vector<Swap> all;  // the longest first
  Prefilter prefilter;    // of those that are long enough for it
};

Scrubber::Scrubber(const std::vector<gateway_protocol::Credential>& credentials) {
  for (const gateway_protocol::Credential& credential : credentials) {
    for (const std::string& value : credential.values) {
      const std::string placeholder = fitted(credential.placeholder.text, value.size());
      for (const std::string& form :
           {value, net::encode_escapes(value), net::encode_escapes(value, "/"), json_escaped(value),
            replace_all(json_escaped(value), "/", "\\/")})
        add(form, placeholder);
      add(to_hex(value), to_hex(placeholder));
      add(spaced_hex(value), spaced_hex(placeholder));
      for (size_t offset = 0; offset < 3; ++offset) {
        const std::string core = base64_core(value, offset);
        if (core.size() >= kShortestEncoding) add(core, base64_core(placeholder, offset));
      }
    }
  }
}

void Scrubber::add(std::string_view sent, std::string_view known_inside) {
  using Swap = Swaps::Swap;
  if (sent.empty()) return;
  if (!swaps_) swaps_ = std::make_shared<Swaps>();
  if (std::ranges::find(swaps_->all, sent, &Swap::from) != swaps_->all.end()) return;
  if (swaps_.use_count() > 1) swaps_ = std::make_shared<Swaps>(*swaps_);
  const auto shorter = std::ranges::find_if(
      swaps_->all, [&](const Swap& swap) { return swap.from.size() < sent.size(); });
  swaps_->all.insert(shorter, {std::string(sent), fitted(known_inside, sent.size())});
  if (sent.size() >= Prefilter::kShortest) swaps_->prefilter.add(sent);
}

size_t Scrubber::longest() const {
  return swaps_ ? swaps_->all[0].from.size() : 0;
}

void Scrubber::scrub_in_place(std::string& text) const {
  if (!swaps_ || text.size() < swaps_->all.back().from.size()) return;
  const bool may_have_long = swaps_->prefilter.may_find_in(text);
  char* const end = text.data() + text.size();
  for (const auto& [from, to] : swaps_->all) {
    if (from.size() >= Prefilter::kShortest && !may_have_long) continue;
    for (char* at = text.data();
         (at = static_cast<char*>(memmem(at, end - at, from.data(), from.size()))) != nullptr;) {
      at = std::ranges::copy(to, at).out;
    }
  }
}

std::string Scrubber::scrub(std::string text) const {
  scrub_in_place(text);
  return text;
}

void Scrubber::scrub(net::Headers& headers) const {
  for (net::Header& header : headers) {
    scrub_in_place(header.name);
    scrub_in_place(header.value);
  }
}

std::string Scrubber::pass(std::string_view piece) {
  if (!is_needed()) return std::string(piece);
  std::string text;
  text.reserve(buffered_.size() + piece.size());
  text.append(buffered_).append(piece);
  scrub_in_place(text);
  const size_t most = std::min(text.size(), longest() - 1);
  const std::string_view tail = std::string_view(text).substr(text.size() - most);
  buffered_ = tail.substr(tail.find_last_of("\r\n") + 1);
  text.resize(text.size() - buffered_.size());
  return text;
}

Scrubber ScrubberCache::for_credentials(
    const std::vector<gateway_protocol::Credential>& credentials) {
  for (const auto& [known, scrubber] : kept_) {
    if (known == credentials) return scrubber;
  }
  if (kept_.size() == kMaxScrubbersKept) kept_.erase(kept_.begin());
  return kept_.emplace_back(credentials, Scrubber(credentials)).second;
}

}  // namespace redoubt::gateway
