#include "gateway/web/known_links.h"

#include <algorithm>
#include <utility>

#include <sodium/crypto_shorthash_siphash24.h>

#include "base/crypto.h"

namespace redoubt::gateway {

// With a secret key, the sandbox cannot search for another URL that has a link's hash.
uint64_t KnownLinks::hash_of(const WebUrl& url) const {
  uint64_t hash = 0;
  static_assert(sizeof hash == crypto_shorthash_siphash24_BYTES);
  const std::string text = url.str();
  crypto_shorthash_siphash24(reinterpret_cast<unsigned char*>(&hash),
                             reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                             reinterpret_cast<const unsigned char*>(key_.data()));
  return hash;
}

void KnownLinks::add(const WebUrl& url, uint16_t rank) {
  if (key_.empty()) key_ = random_bytes(crypto_shorthash_siphash24_KEYBYTES);
  if (newer_.size() == kGenerationSize) older_ = std::exchange(newer_, {});
  uint16_t& lowest = newer_.try_emplace(hash_of(url), rank).first->second;
  lowest = std::min(lowest, rank);
}

uint16_t KnownLinks::rank_of(const WebUrl& url) const {
  if (key_.empty()) return 0;
  const uint64_t hash = hash_of(url);
  uint16_t lowest = 0;
  for (const Ranks* ranks : {&newer_, &older_}) {
    const auto found = ranks->find(hash);
    if (found != ranks->end() && (lowest == 0 || found->second < lowest)) lowest = found->second;
  }
  return lowest;
}

}  // namespace redoubt::gateway
