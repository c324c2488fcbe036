// diff, apply, sync and discard: the commands on one sandbox's changes.
#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "client/changes.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"
#include "frontends/cli/merge_tool.h"
#include "frontends/cli/review_output.h"

namespace redoubt::cli {
namespace {

using client::Changes;

// The working directory if that is in the project, and else the project's top.
const std::string& base_of_paths(const store::Host& host, const Changes& sandbox) {
  const std::string& project = sandbox.record().project;
  return is_within(host.directory, project) ? host.directory : project;
}

Result<Strings> review_names(const store::Host& host, const Changes& sandbox,
                             const Strings& typed) {
  return sandbox.names(base_of_paths(host, sandbox), typed);
}

Result<int> diff(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("json") && arguments.has("stat"))
    return fail_input("--json and --stat are two different forms", "give one of them");
  const store::State state = TRY(store::State::open(host));
  const auto sandbox =
      TRY(Changes::select(host, state, arguments.word(0), Changes::Purpose::kRead));
  workspace::DiffRequest request{.style = patch_style(host), .directory = arguments.value("dir")};
  if (arguments.has("json")) request.form = workspace::DiffRequest::Form::kJson;
  if (arguments.has("stat")) request.form = workspace::DiffRequest::Form::kStatistics;
  if (sandbox) TRY(sandbox->aim(request, base_of_paths(host, *sandbox), arguments.rest));
  bool has_changes = false;
  const Fd text = TRY(render([&](const workspace::TextSink& sink) -> Result<> {
    if (!sandbox) return Changes::diff_of_nothing(state, request, sink);
    has_changes = TRY(sandbox->diff(request, sink)).has_changes;
    return {};
  }));
  if (!has_changes && request.form == workspace::DiffRequest::Form::kPatch) {
    const std::string place = request.directory.empty() ? "" : " in " + request.directory;
    say(sandbox ? concat(sandbox->record().name, " has no changes", place)
                : "there are no changes");
  }
  const bool names_memory =
      sandbox && request.paths.empty() && request.directory.empty() && !arguments.has("json");
  const auto memory = names_memory ? sandbox->waiting_memory() : Strings();
  TRY(page(host, text, !arguments.has("json")));
  for (const std::string& line : memory.value_or(Strings())) say(line);
  if (!memory) say(memory.error());
  return 0;
}

Result<int> undo(const store::Host& host, const store::State& state, const Arguments& arguments) {
  if (arguments.options.size() > 1 || !arguments.rest.empty()) {
    return fail_input("--undo takes back the whole of the last apply",
                      "give it no paths or other options");
  }
  const auto sandbox =
      TRY(Changes::select(host, state, arguments.word(0), Changes::Purpose::kUndo));
  if (!sandbox) return fail("there is no apply to take back");
  const workspace::ApplyReport report = TRY(sandbox->undo());
  say_undo_report(report, sandbox->record().name);
  return report.is_complete() ? 0 : kRefusedStatus;
}

Result<> follow_by_hand(const store::Host& host, const store::State& state,
                        const Arguments& arguments) {
  if (arguments.words.empty())
    return fail_input("--moved-to needs the sandbox's name", "see redoubt list");
  const auto sandbox =
      TRY(Changes::select(host, state, arguments.word(0), Changes::Purpose::kRead));
  return sandbox ? sandbox->move_project(arguments.value("moved-to")) : Result<>();
}

// The sandbox is not locked meanwhile, so the digest says that nothing has changed under the user.
Result<> merge_by_hand(const store::Host& host, const store::State& state, const Changes& sandbox,
                       workspace::ApplyRequest& request) {
  const workspace::Conflicts conflicts = TRY(sandbox.conflicts(request.paths));
  if (request.expected_digest.empty()) request.expected_digest = conflicts.digest;
  for (const workspace::ConflictSides& sides : conflicts.files) {
    say("merging " + sides.name);
    if (auto merged = TRY(run_merge_tool(host, state, sandbox.record().project, sides)))
      request.resolved[sides.name] = std::move(*merged);
  }
  return {};
}

Result<int> apply(const store::Host& host, const Arguments& arguments) {
  const store::State state = TRY(store::State::open(host));
  if (arguments.has("undo")) return undo(host, state, arguments);
  if (arguments.has("mergetool") && (arguments.has("markers") || arguments.has("branch")))
    return fail_input("--mergetool goes with neither --markers nor --branch", "give one of them");
  if (arguments.has("moved-to")) TRY(follow_by_hand(host, state, arguments));

  const auto sandbox =
      TRY(Changes::select(host, state, arguments.word(0), Changes::Purpose::kChange));
  if (!sandbox || sandbox->record().finished) {
    if (arguments.has("expect") || arguments.has("branch") || !arguments.rest.empty())
      return fail("nothing was applied: there are no changes");
    say("there is nothing to apply");
    return 0;
  }
  workspace::ApplyRequest request{
      .paths = TRY(review_names(host, *sandbox, arguments.rest)),
      .trusted = TRY(review_names(host, *sandbox, arguments.all("trust"))),
      .overwrite = TRY(review_names(host, *sandbox, arguments.all("overwrite"))),
      .markers = arguments.has("markers") ? Strings{""} : Strings(),
      .rewrites = arguments.all("rewrite"),
      .branch = arguments.value("branch"),
      .expected_digest = arguments.value("expect"),
      .signs = !arguments.has("no-sign")};
  if (arguments.has("mergetool")) TRY(merge_by_hand(host, state, *sandbox, request));
  const workspace::ApplyReport report = TRY(sandbox->apply(request));
  say_report(host, sandbox->record(), report);
  return report.is_complete() ? 0 : kRefusedStatus;
}

Result<int> sync(const store::Host& host, const Arguments& arguments) {
  const store::State state = TRY(store::State::open(host));
  const auto sandbox =
      TRY(Changes::select(host, state, arguments.word(0), Changes::Purpose::kRead));
  if (!sandbox) return fail("that sandbox is no longer kept", "start another with redoubt run");
  const std::string& name = sandbox->record().name;
  const workspace::SyncReport report = TRY(sandbox->sync());
  if (!report.paused.empty()) {
    return fail(concat(name, " keeps its own tree: ", report.paused),
                concat("switch one of them to the other's branch, or first put its work on a "
                       "branch: redoubt apply ",
                       name));
  }
  say(concat(name, " now sees the project as it is, but for its own changes"));
  for (const workspace::PathError& clash : report.clashes)
    say_more(concat("conflict: ", clash.name, ": ", clash.reason));
  return report.clashes.empty() ? 0 : kRefusedStatus;
}

Result<int> discard(const store::Host& host, const Arguments& arguments) {
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  if (arguments.rest.empty()) {
    const auto name = TRY(sandboxes.discard(arguments.word(0)));
    say(name ? "discarded " + *name : "there is nothing to discard");
    return 0;
  }
  const auto sandbox =
      TRY(Changes::select(host, sandboxes.state(), arguments.word(0), Changes::Purpose::kChange));
  if (!sandbox) {
    say("there is nothing to discard");
  } else {
    const size_t dropped = TRY(sandbox->drop(TRY(review_names(host, *sandbox, arguments.rest))));
    say("discarded the changes to " + counted(dropped, "file"));
  }
  return 0;
}

}  // namespace

Command diff_command() {
  return {
      "diff",
      "[NAME] [--json | --stat] [--dir DIR] [-- PATH...]",
      "Show what a sandbox has changed.",
      {.options = {{"json", "", "list the changes as JSON"},
                   {"stat", "", "list the changed files, with a digest for apply --expect"},
                   {"dir", "DIR", "show this directory of its image, in place of the workspace"}},
       .most_words = 1,
       .takes_paths = true},
      diff,
      {"diff", "diff --stat", "diff work -- src/", "diff attempt --dir /testbed"}};
}

Command apply_command() {
  return {"apply",
          "[NAME] [OPTIONS] [-- PATH...]",
          "Bring a sandbox's changes and commits into the project.",
          {.options =
               {{"trust", "PATH",
                 "apply a file that is held back because your machine would run or obey it", true},
                {"overwrite", "PATH", "in a conflict, take the sandbox's version", true},
                {"markers", "", "write the files whose lines conflict with conflict markers"},
                {"mergetool", "", "resolve them with git's merge tool"},
                {"rewrite", "BRANCH",
                 "let the sandbox's amend, rebase or reset replace commits of yours", true},
                {"branch", "BRANCH",
                 "put everything, uncommitted work too, on this branch, and touch nothing else"},
                {"no-sign", "", "do not sign the commits, though you sign yours"},
                {"moved-to", "DIR",
                 "where the project is now, if it has been copied or moved to another disk"},
                {"expect", "DIGEST", "refuse unless the changes are those that diff --stat showed"},
                {"undo", "", "take the sandbox's last apply back"}},
           .most_words = 1,
           .takes_paths = true},
          apply,
          {"apply", "apply work -- src/main.c", "apply --trust .github/workflows/ci.yml",
           "apply --branch agent/fix"}};
}

Command sync_command() {
  return {
      "sync", "[NAME]",     "Bring your later edits and commits into a sandbox.", {.most_words = 1},
      sync,   {"sync work"}};
}

Command discard_command() {
  return {"discard",
          "[NAME] [-- PATH...]",
          "Remove a sandbox, or only its changes to some paths.",
          {.most_words = 1, .takes_paths = true},
          discard,
          {"discard", "discard work -- package-lock.json"}};
}

}  // namespace redoubt::cli
