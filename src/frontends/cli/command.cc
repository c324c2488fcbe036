#include "frontends/cli/command.h"

#include <unistd.h>

#include "frontends/cli/help/help_text.h"

namespace redoubt::cli {

Result<> print(std::string_view text) {
  auto written = located(write_all(STDOUT_FILENO, text), "standard output");
  return written || written.error().errno_value == EPIPE ? Result<>() : written;
}

Result<> print_help(const Command& command) {
  return print(help_text(command));
}

}  // namespace redoubt::cli
