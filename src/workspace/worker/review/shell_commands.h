#pragma once

#include <string_view>
#include <vector>

#include "base/text.h"

namespace redoubt::workspace {

// Stands in a word for an expansion whose value the script does not spell out.
constexpr char kUnknownExpansion = '\1';

// The simple commands of a shell script, those in $(...) included, as words without their quotes.
// Keywords, assignments and redirections are left out. A variable is replaced by what the script
// last assigned to it. Any text gives an answer, in time proportional to its length.
std::vector<Strings> simple_commands_of(std::string_view script);

}  // namespace redoubt::workspace
