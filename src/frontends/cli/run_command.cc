#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/path.h"
#include "base/report.h"
#include "client/sandboxes.h"
#include "frontends/cli/build_command.h"
#include "frontends/cli/command.h"
#include "frontends/cli/help/slips.h"
#include "frontends/cli/missing_output.h"
#include "frontends/cli/review_prompt.h"
#include "frontends/cli/run_summary.h"
#include "frontends/cli/sandbox_options.h"
#include "terminal/prompt.h"
#include "terminal/queued_reports.h"

namespace redoubt::cli {
namespace {

int leave_with(int status, const client::Ending& ending) {
  if (ending.interrupted) kill(*ending.interrupted, SIGINT);
  return status;
}

// It is not made yet, since it may lie in the project, where the agent would commit it.
Result<> check_writable(const std::string& path) {
  const std::string tried = file_status(path) ? path : parent_path(path);
  if (is_directory(path))
    return fail(concat("--summary: ", path, " is a directory"), "name a file");
  return or_fix(check(access(tried.c_str(), W_OK), "--summary: cannot write ", path),
                "name a file in a directory of yours");
}

Result<> write_summary(const std::string& path, const std::string& json) {
  return write_all(TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666)).get(), json);
}

void say_what_starts(const Arguments& arguments) {
  // The shell's own prompt does not tell.
  if (arguments.rest.empty() && terminal::can_prompt())
    say("starting a shell in a sandbox; leave it with exit");
  if (arguments.has("profile")) return;
  if (const std::string notice = misplaced_profile_notice(arguments.rest); !notice.empty())
    say(notice);
}

Result<int> run(const store::Host& host, const Arguments& arguments) {
  client::RunRequest request = TRY(sandbox_request(arguments));
  request.trace_missing = arguments.has("trace-missing");
  const std::string summary =
      arguments.has("summary") ? absolute_path(host.directory, arguments.value("summary")) : "";
  if (!summary.empty()) TRY(check_writable(summary));
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const auto devcontainer = TRY(use_devcontainer(sandboxes, arguments, request));
  if (!arguments.has("quiet")) say_what_starts(arguments);
  const store::State& state = sandboxes.state();
  const client::RunOutcome outcome = TRY(sandboxes.run(request));

  std::optional<terminal::QueuedReports> reports;
  if (outcome.ending.is_hurried) reports.emplace();
  say_cause(outcome.ending, request.command);
  if (request.trace_missing) say_missing(host, outcome);
  if (outcome.review_failure) say(*outcome.review_failure);
  const uint64_t refused = outcome.ending.traffic.refused;
  const bool fails = arguments.has("fail-on-refusal") && refused > 0 && outcome.ending.status == 0;
  const int status = fails ? kRefusedStatus : outcome.ending.status;
  if (fails) say(concat("--fail-on-refusal: the run fails, with ", counted(refused, "refusal")));
  if (!summary.empty()) TRY(write_summary(summary, summary_json(state, outcome, status)));
  if (arguments.has("quiet")) return leave_with(status, outcome.ending);
  say_summary(outcome);
  if (outcome.has_changes && terminal::can_prompt() && !arguments.has("no-review")) {
    reports.reset();
    if (const auto reviewed = review_interactively(host, state, outcome.record, outcome.is_live);
        !reviewed)
      say(reviewed.error());
  } else if (outcome.has_changes) {
    say_next_steps(outcome.record, outcome.is_live);
  }
  return leave_with(status, outcome.ending);
}

}  // namespace

Command run_command() {
  return {"run",
          "[OPTIONS] [--] [COMMAND...]",
          "Run a command, or a shell, in a sandbox.",
          {.options = with_sandbox_options(with_devcontainer_options(
               {{"summary", "FILE", "write what the run did, as JSON"},
                {"fail-on-refusal", "",
                 "exit with 1 if the command succeeded but anything was refused"},
                {"trace-missing", "",
                 "at exit, list what the command looked for that exists only outside"},
                {"no-review", "", "keep the changes at exit without asking"},
                {"quiet", "", "keep the changes at exit without asking, and print no summary"}})),
           .takes_command = true},
          run,
          {"run", "run --profile claude -- claude", "run --rm --profile npm -- npm test",
           "run --name work --allow 'GET example.com' -- make"}};
}

}  // namespace redoubt::cli
