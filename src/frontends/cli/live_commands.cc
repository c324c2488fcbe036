// create, stop, fork and cp.
#include "base/report.h"
#include "client/attached.h"
#include "client/files.h"
#include "client/sandboxes.h"
#include "frontends/cli/build_command.h"
#include "frontends/cli/command.h"
#include "frontends/cli/sandbox_options.h"

namespace redoubt::cli {
namespace {

Result<client::LiveSandbox> find_named(const client::Sandboxes& sandboxes,
                                       const std::string& name) {
  if (name.empty()) return fail_input("name a sandbox", "see redoubt list");
  return as_bad_input(sandboxes.find(name));
}

// Standard output is for the sandbox's name alone.
Result<> set_up(const client::LiveSandbox& sandbox, const std::string& script) {
  if (script.empty()) return {};
  const client::Ending ending =
      TRY(client::execute_attached(sandbox, {.command = {"/bin/sh", "-c", "exec >&2\n" + script}}));
  if (ending.status == 0) return {};
  return Failure(ending.cause.value_or(
      Error{"the sandbox was stopped, since a command of its devcontainer failed",
            "for what was refused: redoubt log " + sandbox.name()}));
}

Result<int> create(const store::Host& host, const Arguments& arguments) {
  client::RunRequest request = TRY(as_bad_input(long_lived_request(arguments)));
  const uint64_t idle_ms = TRY(idle_timeout(arguments, client::kDefaultIdleTimeoutMs));
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const auto devcontainer = TRY(use_devcontainer(sandboxes, arguments, request));
  const client::LiveSandbox sandbox = TRY(sandboxes.create(request, idle_ms));
  if (auto ready = set_up(sandbox, request.setup_script); !ready) {
    ignore_failure(sandbox.stop());
    return Failure(ready.error());
  }
  TRY(print(sandbox.name() + "\n"));
  return 0;
}

Result<int> stop(const store::Host& host, const Arguments& arguments) {
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const client::LiveSandbox sandbox = TRY(find_named(sandboxes, arguments.word(0)));
  if (!sandboxes.is_running(sandbox.id()))
    say(concat("the sandbox ", sandbox.name(), " was not running"));
  TRY(sandbox.stop());
  return 0;
}

Result<int> fork_sandbox(const store::Host& host, const Arguments& arguments) {
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const client::LiveSandbox original = TRY(find_named(sandboxes, arguments.word(0)));
  const client::LiveSandbox copy = TRY(sandboxes.fork(original, arguments.word(1)));
  if (!sandboxes.is_running(copy.id()))
    say("the copy is not running; to start it: redoubt create --name " + copy.name());
  TRY(print(copy.name() + "\n"));
  return 0;
}

// Nothing for a path of the host's.
std::optional<std::pair<std::string, std::string>> place_inside(const std::string& word) {
  const Halves halves = cut(word, ':');
  if (!halves.found || !store::check_sandbox_name(halves.before)) return std::nullopt;
  return std::pair<std::string, std::string>(halves.before,
                                             halves.after.empty() ? "." : halves.after);
}

Result<int> copy(const store::Host& host, const Arguments& arguments) {
  const auto from = place_inside(arguments.word(0));
  const auto to = place_inside(arguments.word(1));
  const auto inside = from ? from : to;
  if (arguments.word(0).empty() || arguments.word(1).empty() || !inside || (from && to)) {
    return fail_input("cp takes a path of the host's and one of a sandbox's, in either order",
                      "write the sandbox's as NAME:PATH, and put ./ before another with a colon");
  }
  const client::LiveSandbox sandbox =
      TRY(find_named(TRY(client::Sandboxes::open(host)), inside->first));
  const Strings left_out = TRY(from ? client::copy_out(sandbox, inside->second, arguments.word(1))
                                    : client::copy_in(sandbox, arguments.word(0), inside->second));
  if (left_out.empty()) return 0;
  say(from ? "left out special files, and links that lead out of the copy:"
           : "left out special files:");
  for (const std::string& path : left_out) say_more(path);
  return kRefusedStatus;
}

}  // namespace

Command create_command() {
  return {"create",
          "[OPTIONS]",
          "Start a sandbox that waits for commands, and print its name.",
          {.options = with_sandbox_options(with_devcontainer_options({kIdleTimeoutOption}))},
          create,
          {"create --name box --profile pypi"}};
}

Command stop_command() {
  return {"stop", "NAME",      "End a running sandbox, and keep its changes.", {.most_words = 1},
          stop,   {"stop box"}};
}

Command fork_command() {
  return {"fork",
          "NAME [NEW]",
          "Copy a sandbox's files into a new one, and print its name.",
          {.most_words = 2},
          fork_sandbox,
          {"fork box second-try"}};
}

Command cp_command() {
  return {"cp",
          "SOURCE DESTINATION",
          "Copy files into or out of a running sandbox; NAME:PATH is inside.",
          {.most_words = 2},
          copy,
          {"cp data.csv box:/tmp/", "cp box:build/report.html ."}};
}

}  // namespace redoubt::cli
