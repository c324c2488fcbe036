#pragma once

#include "base/result.h"

namespace redoubt::policy {

// "2M", "500k", "1.5M" or "20,000". The units are powers of 1000.
Result<uint64_t> parse_token_count(std::string_view text);
// As in "2,000,000".
std::string format_token_count(uint64_t count);

}  // namespace redoubt::policy
