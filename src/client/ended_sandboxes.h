#pragma once

#include "base/directory.h"
#include "store/sandbox_record.h"

// Sandboxes of which only the journal is left.
namespace redoubt::client {

// The ids of all journals, with the one that was written last first.
Result<Strings> journals_by_age(const Directory& state);
// Fills in the fields that the journal's first record has.
Result<store::SandboxRecord> record_from_journal(const Directory& state, const std::string& id);

}  // namespace redoubt::client
