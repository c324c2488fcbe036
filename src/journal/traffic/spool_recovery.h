#pragma once

#include "base/directory.h"

namespace redoubt::journal {

// Before a journal is read or continued: waits for it to have what its gateway has recorded, or,
// after a crash, moves that there, marked as recovered. A failure is only said.
void collect_spool(const Directory& state, const std::string& id);
void collect_spools(const Directory& state);

}  // namespace redoubt::journal
