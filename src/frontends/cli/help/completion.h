#pragma once

#include "frontends/cli/command.h"

namespace redoubt::cli {

// The argument with which the shells' scripts (packaging/completions) ask what may come next.
constexpr const char* kCompleteRole = "--complete";

// `typed` is all that follows the program's name, and ends with the word that is being typed.
// The first line of the answer is "files", "directories", "words", or "command N" where a command
// line begins at typed[N]. After "words", each line has a word, a tab and what it means.
std::string complete(const std::vector<Command>& commands, const Strings& typed);

}  // namespace redoubt::cli
