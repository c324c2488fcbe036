#pragma once

#include "frontends/cli/arguments.h"
#include "store/host.h"

namespace redoubt::cli {

constexpr int kRefusedStatus = 1;
constexpr int kBadInputStatus = 2;

struct Command {
  std::string_view name;
  std::string_view usage;  // what follows the name
  std::string_view summary;
  Syntax syntax;
  // Gives the exit status. An error exits with 2 where its kind is kBadInput, and else with 1.
  Result<int> (*perform)(const store::Host&, const Arguments&);
  std::vector<std::string_view> examples;  // what follows "redoubt"
};

Command run_command();
Command create_command();
Command exec_command();
Command update_command();
Command cp_command();
Command fork_command();
Command snapshot_command();
Command stop_command();
Command mcp_command();
Command serve_command();
Command diff_command();
Command apply_command();
Command undo_command();
Command sync_command();
Command discard_command();
Command list_command();
Command prune_command();
Command log_command();
Command approvals_command();
Command approve_command();
Command deny_command();
Command explain_command();
Command init_command();
Command learn_command();
Command trust_command();
Command profiles_command();
Command image_command();
Command doctor_command();
Command scan_command();
Command selftest_command();

// To standard output. A reader that has gone is no error.
Result<> print(std::string_view text);
Result<> print_help(const Command& command);

}  // namespace redoubt::cli
