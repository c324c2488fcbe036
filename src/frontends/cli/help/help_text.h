#pragma once

#include "frontends/cli/command.h"

// What --help prints. It fits a terminal of 80 columns.
namespace redoubt::cli {

struct CommandGroup {
  std::string_view title;
  std::vector<Command> commands;
};

std::string overview_text(const std::vector<CommandGroup>& groups);
std::string help_text(const Command& command);

}  // namespace redoubt::cli
