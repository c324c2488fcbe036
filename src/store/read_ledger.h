#pragma once

#include <memory>

#include "base/directory.h"
#include "policy/read_budget.h"

namespace redoubt::store {

// What a run has spent of its read budget, in a file in its sandbox's directory. Sandboxes that
// share a budget have hard links to one file, which therefore goes with the last of them.
class ReadLedger {
 public:
  static constexpr const char* kName = "read-ledger.v1";
  // In a fork that has not run yet.
  static constexpr const char* kInheritedName = "read-ledger.v1.inherited";

  // Gives a run that is about to start its ledger: the file `shared`, if that is named; else its
  // original's, in a fork's first run; else a new one.
  static Result<> begin_run(const Directory& sandbox, const std::string& shared);
  static Result<> share_with_fork(const Directory& original, const Directory& fork);
  static Result<ReadLedger> open(const Directory& sandbox);

  policy::ReadAccount account() const;
  // As ReadAccount::charge. It takes no lock, so a supervisor that is suspended delays no other.
  std::optional<uint64_t> charge(const policy::ReadChoice& choice, uint64_t budget_bytes);

 private:
  struct Unmap {
    void operator()(policy::ReadAccount* account) const;
  };
  explicit ReadLedger(policy::ReadAccount* mapped) : mapped_(mapped) {}

  std::unique_ptr<policy::ReadAccount, Unmap> mapped_;
};

}  // namespace redoubt::store
