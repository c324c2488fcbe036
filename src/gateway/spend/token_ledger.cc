#include "gateway/spend/token_ledger.h"

#include <sys/mman.h>

#include <atomic>

#include "ipc/gateway_roles.h"

namespace redoubt::gateway {

struct TokenLedger::Counts {
  std::atomic<uint64_t> used;
  std::atomic<uint64_t> used_or_reserved;
};

Result<TokenLedger> TokenLedger::map(const Fd& file, uint64_t limit) {
  static_assert(std::atomic<uint64_t>::is_always_lock_free);
  static_assert(sizeof(Counts) == gateway_protocol::kTokenLedgerSize);
  void* mapped = mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapped == MAP_FAILED) return fail_errno("cannot map the count of tokens");
  return TokenLedger(static_cast<Counts*>(mapped), limit);
}

void TokenLedger::Unmap::operator()(Counts* counts) const {
  munmap(counts, sizeof *counts);
}

TokenLedger::Admission TokenLedger::reserve(uint64_t tokens) {
  for (uint64_t taken = counts_->used_or_reserved; taken < limit_;) {
    if (counts_->used_or_reserved.compare_exchange_weak(taken, taken + tokens)) {
      reserved_ += tokens;
      return Admission::kReserved;
    }
  }
  return counts_->used < limit_ ? Admission::kBusy : Admission::kSpent;
}

void TokenLedger::settle(uint64_t reserved, uint64_t used) {
  reserved_ -= reserved;
  counts_->used += used;
  // The difference wraps around where less was used, and so does the sum.
  counts_->used_or_reserved += used - reserved;
}

}  // namespace redoubt::gateway
