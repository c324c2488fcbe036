#pragma once

#include "base/directory.h"

// The file in a sandbox's directory in which its gateway counts a run's tokens against the cap. A
// fork that starts beside its original has a hard link to it, so that forking adds no tokens.
namespace redoubt::store {

// Before a run starts. Only a fork goes on from the count that it has. Runs that name the same
// `read_ledger` share a count too, in a file beside that one.
Result<> begin_token_file(const Directory& sandbox, bool has_cap, bool is_fork,
                          const std::string& read_ledger = {});
Result<> share_token_file(const Directory& original, const Directory& fork);
Result<Fd> open_token_file(const Directory& sandbox);

}  // namespace redoubt::store
