#include "client/bounded_text.h"

#include "base/unicode.h"

namespace redoubt::client {
namespace {

constexpr size_t kMostContinuations = 3;

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

}  // namespace

void BoundedText::add(std::string_view bytes) {
  total_ += bytes.size();
  const size_t room = std::min(half_ - head_.size(), bytes.size());
  head_ += bytes.substr(0, room);
  tail_ += bytes.substr(room);
  if (tail_.size() > half_) tail_.erase(0, tail_.size() - half_);
}

std::string BoundedText::str() const {
  if (!is_cut()) return head_ + tail_;
  const std::string_view head = whole_characters(head_);
  std::string_view tail = tail_;
  for (size_t i = 0; i < kMostContinuations && !tail.empty() && is_continuation(tail[0]); ++i)
    tail.remove_prefix(1);
  return concat(head, "\n[... ", total_ - head.size() - tail.size(), " bytes left out ...]\n",
                tail);
}

std::string_view whole_characters(std::string_view text) {
  for (size_t back = 1; back <= std::min(kMostContinuations, text.size()); ++back) {
    const std::string_view last = text.substr(text.size() - back);
    if (is_continuation(last[0])) continue;
    return next_code_point(last).valid ? text : text.substr(0, text.size() - back);
  }
  return text;
}

}  // namespace redoubt::client
