#include <csignal>

#include "base/units.h"
#include "client/attached.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"
#include "frontends/cli/run_summary.h"

namespace redoubt::cli {
namespace {

Syntax exec_syntax() {
  return {.options = {{"timeout", "TIME",
                       "end the command after this long, with every process that it started"},
                      {"env", "VAR[=VALUE]", "pass in or set a variable", true},
                      {"cwd", "DIR",
                       "where the command starts; default: where the sandbox was created"}},
          .takes_command = true};
}

Result<int> exec(const store::Host& host, const Arguments& before_name) {
  if (before_name.rest.empty()) return fail_input("name a sandbox", "see redoubt list");
  // Options may follow the name too.
  Strings typed = before_name.rest;
  typed[0] = "exec";
  for (const auto& [option, values] : before_name.options) {
    for (const std::string& value : std::vector(values.rbegin(), values.rend()))
      typed.insert(typed.begin() + 1, concat("--", option, "=", value));
  }
  const Arguments arguments = TRY(parse_arguments(exec_syntax(), typed));
  if (arguments.has("help")) return print_help(exec_command()).map([] { return 0; });

  client::ExecRequest request{.command = arguments.rest, .directory = arguments.value("cwd")};
  if (arguments.has("timeout"))
    request.timeout_ms = TRY(located(parse_milliseconds(arguments.value("timeout")), "--timeout"));
  for (const std::string& word : arguments.all("env")) {
    if (has_text(word, "=")) request.variables.push_back(word);
    if (host.environment.contains(word))
      request.variables.push_back(concat(word, "=", variable(host.environment, word)));
  }
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const client::LiveSandbox sandbox = TRY(sandboxes.find(before_name.rest[0]));
  const client::Ending ending = TRY(client::execute_attached(sandbox, std::move(request)));
  say_cause(ending, arguments.rest);
  if (ending.interrupted) kill(*ending.interrupted, SIGINT);
  return ending.status;
}

}  // namespace

Command exec_command() {
  return {"exec",
          "NAME [OPTIONS] [--] [COMMAND...]",
          "Run a command, or a shell, in a running sandbox.",
          exec_syntax(),
          exec,
          {"exec box -- make test", "exec box --timeout 5m -- sh -c 'make && make check'"}};
}

}  // namespace redoubt::cli
