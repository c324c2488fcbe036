#pragma once

#include <functional>

#include "journal/record.h"

namespace redoubt::journal {

// The result for a journal that nobody has tampered with.
struct Verification {
  int64_t records = 0;
  // How often redoubt was killed in the middle of a run or a record.
  int64_t crashes = 0;
  // The number of the last record before the latest crash.
  int64_t crashed_after = 0;
};

// Fails, naming the first bad record. It reads the journal once, in flat memory.
Result<Verification> verify_journal(const Directory& state, const std::string& id,
                                    const std::function<bool()>& is_running);

// Finds the heads that are empty or whose seal does not verify. It reads no journal.
std::vector<Error> find_damaged_heads(const Directory& state);

}  // namespace redoubt::journal
