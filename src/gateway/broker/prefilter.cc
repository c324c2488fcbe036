#include "gateway/broker/prefilter.h"

#include <algorithm>
#include <cstring>

#include "base/crypto.h"

namespace redoubt::gateway {

Prefilter::Prefilter() {
  std::memcpy(multipliers_, random_bytes(sizeof multipliers_).data(), sizeof multipliers_);
  for (uint64_t& multiplier : multipliers_) multiplier |= 1;
}

uint64_t Prefilter::hash(const char* block) const {
  uint64_t halves[2];
  std::memcpy(halves, block, kBlockSize);
  return (halves[0] * multipliers_[0]) + (halves[1] * multipliers_[1]);
}

// The end of a key is taken, since its start is often the same in all of its kind.
void Prefilter::add(std::string_view sought) {
  for (size_t at = sought.size() - kShortest; at + kBlockSize <= sought.size(); ++at) {
    const uint64_t hashed = hash(&sought[at]);
    is_used_.set(hashed >> (64 - kIndexBits));
    hashes_.insert(std::ranges::lower_bound(hashes_, hashed), hashed);
  }
}

bool Prefilter::may_find_in(std::string_view text) const {
  for (size_t at = 0; at + kBlockSize <= text.size(); at += kBlockSize) {
    const uint64_t hashed = hash(text.data() + at);
    if (is_used_[hashed >> (64 - kIndexBits)] && std::ranges::binary_search(hashes_, hashed))
      return true;
  }
  return false;
}

}  // namespace redoubt::gateway
