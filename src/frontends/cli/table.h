#pragma once

#include "base/text.h"

namespace redoubt::cli {

// In columns. The first row is the heading, and all cells are printable.
std::string format_table(const std::vector<Strings>& rows);

}  // namespace redoubt::cli
