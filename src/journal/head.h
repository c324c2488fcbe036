#pragma once

#include <optional>

#include "journal/record.h"

// A truncated hash chain is still a valid chain. So each journal's head (its length and last hash)
// is stored separately, with a MAC.
namespace redoubt::journal {

// Relative to the state directory.
std::string head_path(std::string_view id);

// Nothing for an empty file. Fails for one that this key did not write for this journal.
Result<std::optional<ChainHead>> read_head(int file, std::string_view id, const SigningKey& key);
// Overwrites the file in place, which is safe because a head never gets shorter.
Result<> write_head(int file, const ChainHead& head, std::string_view id, const SigningKey& key);

}  // namespace redoubt::journal
