#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace redoubt::gateway {

// Rules out, in one quick pass, that a text has any of several long strings in it. Wherever such a
// string lies, one of the text's 16-byte blocks falls wholly within its last 31 bytes.
class Prefilter {
 public:
  static constexpr size_t kBlockSize = 16;
  static constexpr size_t kShortest = (2 * kBlockSize) - 1;

  Prefilter();

  // It must be at least kShortest bytes long.
  void add(std::string_view sought);
  bool may_find_in(std::string_view text) const;

 private:
  static constexpr int kIndexBits = 16;
  uint64_t hash(const char* block) const;

  // Random, so that nobody can aim a block at the hash of another.
  uint64_t multipliers_[2] = {};
  std::bitset<size_t{1} << kIndexBits> is_used_;  // by a hash's first bits
  std::vector<uint64_t> hashes_;                  // sorted
};

}  // namespace redoubt::gateway
