#pragma once

#include "frontends/cli/command.h"

// What a user most likely meant.
namespace redoubt::cli {

Failure unknown_command(const std::vector<Command>& commands, const std::string& word);

// For a sandbox's command that was not found: a better fix, where it was written as for a shell.
Error explain_missing_program(Error cause, const Strings& command);

// Empty unless `command` has a --profile that names one of ours.
std::string misplaced_profile_notice(const Strings& command);

}  // namespace redoubt::cli
