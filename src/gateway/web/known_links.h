#pragma once

#include <unordered_map>

#include "gateway/web/web_url.h"

namespace redoubt::gateway {

// The URLs that came as links in the replies to reads, each with the lowest rank that it has had.
// Only a keyed hash of each is kept. The oldest are forgotten, and then cost their full length.
class KnownLinks {
 public:
  // At least this many of the latest are known, and at most twice as many.
  static constexpr size_t kGenerationSize = 262'144;

  void add(const WebUrl& url, uint16_t rank);
  // 0 if it is not known.
  uint16_t rank_of(const WebUrl& url) const;

 private:
  using Ranks = std::unordered_map<uint64_t, uint16_t>;
  uint64_t hash_of(const WebUrl& url) const;

  std::string key_;  // made at the first link
  Ranks newer_;
  Ranks older_;
};

}  // namespace redoubt::gateway
