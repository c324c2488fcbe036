#include "base/report.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"
#include "frontends/cli/run_summary.h"
#include "frontends/cli/sandbox_options.h"
#include "frontends/mcp/serve/server.h"
#include "frontends/mcp/wrap/wrapper.h"

namespace redoubt::cli {
namespace {

constexpr std::string_view kUsage = "serve [OPTIONS] | wrap [OPTIONS] [--] SERVER...";

Syntax mcp_syntax() {
  return {.options = with_sandbox_options(
              {{"server", "NAME", "wrap: what [[tool]] rules and the journal call the server"},
               {"grant", "FEATURE", "wrap: let the server ask for sampling, elicitation or roots",
                true}}),
          .takes_command = true};
}

// Gives the work a sandbox that ends with it, or with this process.
Result<int> in_sandbox(
    const store::Host& host, const client::RunRequest& request,
    const std::function<Result<int>(const client::Sandboxes&, const client::LiveSandbox&)>& work) {
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const client::TiedSandbox tied = TRY(sandboxes.create_tied(request));
  const store::SandboxRecord& record = tied.sandbox.record();
  auto status = work(sandboxes, tied.sandbox);
  TRY(tied.sandbox.stop());
  if (sandboxes.is_stored(record.id) && sandboxes.examine(record).has_changes)
    say_next_steps(record);
  return status;
}

Result<int> serve(const store::Host& host, const Arguments& arguments) {
  if (!arguments.rest.empty() || arguments.has("server") || arguments.has("grant")) {
    return fail_input("mcp serve takes no server, --server or --grant",
                      "for somebody else's server: redoubt mcp wrap -- SERVER");
  }
  const client::RunRequest request = TRY(as_bad_input(long_lived_request(arguments)));
  return in_sandbox(host, request,
                    [&](const client::Sandboxes& sandboxes, const client::LiveSandbox& sandbox) {
                      return mcp::serve(sandboxes, sandbox).map([] { return 0; });
                    });
}

Result<std::string> server_name(const Arguments& arguments) {
  if (!arguments.has("server")) return mcp::default_server_name(arguments.rest);
  std::string name = arguments.value("server");
  if (store::check_sandbox_name(name) && lower_case(name) != "redoubt") return name;
  return fail_input(concat("'", name, "' cannot be a server's name"),
                    "use letters, digits, '-' and '_'; the name redoubt is taken");
}

Result<int> wrap(const store::Host& host, const Arguments& arguments) {
  if (arguments.rest.empty())
    return fail_input("mcp wrap needs the server's command", "write redoubt mcp wrap -- SERVER...");
  const mcp::Wrapped server{
      .command = arguments.rest,
      .name = TRY(server_name(arguments)),
      .grants = TRY(located(mcp::ServerGrants::parse(arguments.all("grant")), "--grant"))};
  client::RunRequest request = TRY(as_bad_input(long_lived_request(arguments)));
  // Somebody else's server has no business with the project's conversations and caches.
  request.is_fresh = true;
  return in_sandbox(host, request,
                    [&](const client::Sandboxes& sandboxes, const client::LiveSandbox& sandbox) {
                      return mcp::wrap(sandboxes.state(), sandbox, server)
                          .map([](const client::ExecOutcome& outcome) {
                            if (!outcome.message.empty()) say(outcome.cause());
                            return outcome.status;
                          });
                    });
}

Result<int> mcp_action(const store::Host& host, const Arguments& before_action) {
  const std::string action = before_action.rest.empty() ? "" : before_action.rest[0];
  if ((action != "serve" && action != "wrap") || !before_action.options.empty())
    return fail_input("mcp is followed by serve or wrap", concat("write redoubt mcp ", kUsage));
  Strings typed = before_action.rest;
  typed[0] = "mcp";
  const Arguments arguments = TRY(parse_arguments(mcp_syntax(), typed));
  if (arguments.has("help")) return print_help(mcp_command()).map([] { return 0; });
  return action == "serve" ? serve(host, arguments) : wrap(host, arguments);
}

}  // namespace

Command mcp_command() {
  return {"mcp",
          kUsage,
          "Give an MCP client a sandbox, or run an MCP server in one.",
          mcp_syntax(),
          mcp_action,
          {"mcp serve --profile pypi", "mcp wrap --server notes -- python3 notes_server.py"}};
}

}  // namespace redoubt::cli
