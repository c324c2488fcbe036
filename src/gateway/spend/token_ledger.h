#pragma once

#include <memory>

#include "base/fd.h"

namespace redoubt::gateway {

// The tokens that a run has used and reserved. The counts are in a mapped file, which a sandbox's
// gateway shares with those of its forks.
//
// A call is admitted while the two together are below the limit. So if no call uses more than it
// has reserved, all but the last to be admitted use less than the limit.
class TokenLedger {
 public:
  enum class Admission : uint8_t {
    kReserved,
    kBusy,  // it depends on what the calls that are under way turn out to use
    kSpent,
  };

  // The file has gateway_protocol::kTokenLedgerSize bytes, all zero at first.
  static Result<TokenLedger> map(const Fd& file, uint64_t limit);

  Admission reserve(uint64_t tokens);
  void settle(uint64_t reserved, uint64_t used);
  // Before the gateway exits: frees what its calls that were never sent have reserved.
  void release_all() { settle(reserved_, 0); }

 private:
  struct Counts;
  struct Unmap {
    void operator()(Counts* counts) const;
  };
  TokenLedger(Counts* counts, uint64_t limit) : counts_(counts), limit_(limit) {}

  std::unique_ptr<Counts, Unmap> counts_;
  uint64_t limit_;
  uint64_t reserved_ = 0;  // by this gateway
};

}  // namespace redoubt::gateway
