#include "policy/read_budget.h"

#include <algorithm>
#include <bit>

namespace redoubt::policy {
namespace {

constexpr uint64_t kKindBits = 3;
constexpr uint64_t kRankLengthBits = 4;
constexpr uint64_t kUrlFramingBytes = 2;

static_assert(std::bit_width(kMaxLinkRank) <= 1U << kRankLengthBits);
static_assert(8 * kMaxReadBudget <= UINT32_MAX);

}  // namespace

uint64_t ReadAccount::price_in_bits(const ReadChoice& choice) const {
  const uint64_t in_full = 8 * (choice.url_size + kUrlFramingBytes);
  if (choice.link_rank == 0 || reads_ == 0) return in_full;
  const auto reply_bits = static_cast<uint64_t>(std::bit_width(reads_ - 1));
  // A rank's first digit is always 1.
  const auto rank_bits = static_cast<uint64_t>(std::bit_width(choice.link_rank)) - 1;
  return std::min(in_full, kKindBits + reply_bits + kRankLengthBits + rank_bits);
}

std::optional<uint64_t> ReadAccount::charge(const ReadChoice& choice, uint64_t budget_bytes) {
  const uint64_t price = price_in_bits(choice);
  if (spent_bits_ + price > 8 * std::min(budget_bytes, kMaxReadBudget)) return std::nullopt;
  spent_bits_ += static_cast<uint32_t>(price);
  ++reads_;
  return price;
}

}  // namespace redoubt::policy
