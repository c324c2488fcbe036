#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"

// The accounting of the read budget. A read's price is the length of its word in a prefix code,
// which somebody who knows the earlier reads and their replies could decode. So there are at most
// 2^B different sequences of reads that cost B bits or less, and they carry at most B bits.
//
//   a link     3 bits (one more read, GET or HEAD, link or not), the number of the earlier read
//              whose reply had it, and its rank in that reply, as 4 bits of length and the digits
//   any URL    a byte for those 3 bits and the scheme, its host and target, and a byte to end them
//
// Neither word depends on which links a gateway happens to know. The sandbox can steer that, by
// stalling replies or by forking, and would otherwise signal with it for free.
namespace redoubt::policy {

constexpr uint64_t kDefaultReadBudget = 8 * kKiB;
constexpr uint64_t kMaxReadBudget = 256 * kMiB;
constexpr uint16_t kMaxLinkRank = UINT16_MAX;

// What the sandbox has chosen in one read.
struct ReadChoice {
  size_t url_size = 0;     // of its host, path and query
  uint16_t link_rank = 0;  // its place among the links of an earlier reply, from 1; 0: in none
};

// What has been spent. It fits one word, so that processes can share it atomically.
class alignas(uint64_t) ReadAccount {
 public:
  uint64_t price_in_bits(const ReadChoice& choice) const;
  // Returns the price, or nullopt if the budget has no room for it. Nothing is ever refunded.
  std::optional<uint64_t> charge(const ReadChoice& choice, uint64_t budget_bytes);

  uint64_t spent_bits() const { return spent_bits_; }
  uint64_t spent_bytes() const { return (spent_bits() + 7) / 8; }
  uint64_t reads() const { return reads_; }

 private:
  uint32_t spent_bits_ = 0;
  uint32_t reads_ = 0;
};

}  // namespace redoubt::policy
