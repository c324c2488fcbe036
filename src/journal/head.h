#pragma once

#include <optional>

#include "journal/record.h"

// A chain that is cut short is still a chain. So where each has got to is kept apart, under a seal.
namespace redoubt::journal {

// Relative to the state directory.
std::string head_path(std::string_view id);

// Nothing for an empty file. Fails for one that this key did not write for this journal.
Result<std::optional<ChainHead>> read_head(int file, std::string_view id, const SigningKey& key);
// In place: a head never gets shorter.
Result<> write_head(int file, const ChainHead& head, std::string_view id, const SigningKey& key);

}  // namespace redoubt::journal
