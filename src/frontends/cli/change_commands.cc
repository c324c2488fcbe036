// diff, apply, sync and discard: the commands on one sandbox's changes.
#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"
#include "frontends/cli/merge_tool.h"
#include "frontends/cli/review_output.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/selection.h"
#include "store/project.h"
#include "workspace/review/digest.h"

namespace redoubt::cli {
namespace {

// Null where the sandbox that is meant is no longer kept.
Result<std::unique_ptr<lifecycle::LockedSandbox>> hold(const store::Host& host,
                                                       const store::State& state,
                                                       const Arguments& arguments,
                                                       lifecycle::Purpose purpose) {
  const auto id = TRY(lifecycle::select_sandbox(host, state, arguments.word(0), purpose));
  return id ? lifecycle::LockedSandbox::hold(host, state, *id) : nullptr;
}

// From the working directory if that is in the project, and else from the project's top.
Result<Strings> review_names(const store::Host& host, const store::SandboxRecord& record,
                             const Strings& typed) {
  const bool is_inside = is_within(host.directory, record.project);
  return lifecycle::review_names(record, is_inside ? host.directory : record.project, typed);
}

Result<int> diff(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("json") && arguments.has("stat"))
    return fail_input("--json and --stat are two different forms", "give one of them");
  const store::State state = TRY(store::State::open(host));
  auto sandbox = TRY(hold(host, state, arguments, lifecycle::Purpose::kRead));
  const workspace::Review review =
      sandbox ? TRY(sandbox->review(workspace::ReviewDepth::kFull)) : workspace::Review();
  const Strings paths =
      sandbox ? TRY(review_names(host, sandbox->record(), arguments.rest)) : Strings();
  if (arguments.has("stat")) TRY(workspace::remember_digest(review, paths));
  const Fd text = TRY(render([&](const workspace::TextSink& sink) {
    if (arguments.has("json")) return sink(workspace::review_json(review, paths));
    if (arguments.has("stat")) return workspace::write_statistics(review, paths, sink);
    return workspace::write_patch(review, paths, patch_style(host), sink);
  }));
  if (review.is_empty() && arguments.options.empty())
    say(sandbox ? sandbox->record().name + " has no changes" : "there are no changes");
  const bool names_memory = sandbox && paths.empty() && !arguments.has("json");
  const auto memory = names_memory ? sandbox->waiting_memory() : Strings();
  sandbox.reset();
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
  const auto sandbox = TRY(hold(host, state, arguments, lifecycle::Purpose::kUndo));
  if (!sandbox) return fail("there is no apply to take back");
  const workspace::ApplyReport report = TRY(sandbox->undo());
  say_undo_report(report, sandbox->record().name);
  return report.is_complete() ? 0 : kRefusedStatus;
}

Result<> follow_by_hand(const store::Host& host, const store::State& state,
                        const Arguments& arguments) {
  if (arguments.words.empty())
    return fail_input("--moved-to needs the sandbox's name", "see redoubt list");
  const auto id =
      TRY(lifecycle::select_sandbox(host, state, arguments.word(0), lifecycle::Purpose::kRead));
  if (!id) return {};
  store::StoredSandbox sandbox = TRY(store::StoredSandbox::open(state.directory(), *id));
  const std::string project = TRY(store::choose_project(host, arguments.value("moved-to")));
  if (sandbox.record().project.empty() || sandbox.record().project == project) return {};
  return lifecycle::move_to_project(state, sandbox, project);
}

// The sandbox is let go meanwhile, so the digest says that nothing has changed under the user.
Result<> merge_by_hand(const store::Host& host, const store::State& state,
                       std::unique_ptr<lifecycle::LockedSandbox>& sandbox,
                       workspace::ApplyRequest& request) {
  const store::SandboxRecord record = sandbox->record();
  std::vector<ConflictSides> conflicts;
  {
    const workspace::Review review = TRY(sandbox->review(workspace::ReviewDepth::kFull));
    if (request.expected_digest.empty())
      request.expected_digest = TRY(workspace::remember_digest(review, request.paths));
    for (const workspace::Change& change : review.changes) {
      if (change.marked.exists() && workspace::is_selected(request.paths, change.name) &&
          (!change.is_on_other_branch || !request.paths.empty())) {
        conflicts.push_back(TRY(ConflictSides::of(change)));
      }
    }
  }
  sandbox.reset();
  for (const ConflictSides& sides : conflicts) {
    say("merging " + sides.name);
    if (auto merged = TRY(run_merge_tool(host, state, record.project, sides)))
      request.resolved[sides.name] = std::move(*merged);
  }
  sandbox = TRY(lifecycle::LockedSandbox::hold(host, state, record.id));
  return {};
}

Result<int> apply(const store::Host& host, const Arguments& arguments) {
  const store::State state = TRY(store::State::open(host));
  if (arguments.has("undo")) return undo(host, state, arguments);
  if (arguments.has("mergetool") && (arguments.has("markers") || arguments.has("branch")))
    return fail_input("--mergetool goes with neither --markers nor --branch", "give one of them");
  if (arguments.has("moved-to")) TRY(follow_by_hand(host, state, arguments));

  auto sandbox = TRY(hold(host, state, arguments, lifecycle::Purpose::kChange));
  if (!sandbox || sandbox->record().finished) {
    if (arguments.has("expect") || arguments.has("branch") || !arguments.rest.empty())
      return fail("nothing was applied: there are no changes");
    say("there is nothing to apply");
    return 0;
  }
  const store::SandboxRecord record = sandbox->record();
  workspace::ApplyRequest request{
      .paths = TRY(review_names(host, record, arguments.rest)),
      .trusted = TRY(review_names(host, record, arguments.all("trust"))),
      .overwrite = TRY(review_names(host, record, arguments.all("overwrite"))),
      .markers = arguments.has("markers") ? Strings{""} : Strings(),
      .rewrites = arguments.all("rewrite"),
      .branch = arguments.value("branch"),
      .expected_digest = arguments.value("expect"),
      .signs = !arguments.has("no-sign")};
  if (arguments.has("mergetool")) TRY(merge_by_hand(host, state, sandbox, request));
  const workspace::ApplyReport report = TRY(sandbox->apply(request));
  say_report(host, record, report);
  return report.is_complete() ? 0 : kRefusedStatus;
}

Result<int> sync(const store::Host& host, const Arguments& arguments) {
  const store::State state = TRY(store::State::open(host));
  const auto sandbox = TRY(hold(host, state, arguments, lifecycle::Purpose::kRead));
  if (!sandbox) return fail("that sandbox is no longer kept", "start another with redoubt run");
  const std::string& name = sandbox->record().name;
  const workspace::SyncReport report = TRY(TRY(sandbox->workspace())->sync());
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
  const auto sandbox = TRY(hold(host, sandboxes.state(), arguments, lifecycle::Purpose::kChange));
  if (!sandbox) {
    say("there is nothing to discard");
  } else {
    const size_t dropped =
        TRY(sandbox->drop(TRY(review_names(host, sandbox->record(), arguments.rest))));
    say("discarded the changes to " + counted(dropped, "file"));
  }
  return 0;
}

}  // namespace

Command diff_command() {
  return {"diff",
          "[NAME] [--json | --stat] [-- PATH...]",
          "Show what a sandbox has changed.",
          {.options = {{"json", "", "list the changes as JSON"},
                       {"stat", "", "list the changed files, with a digest for apply --expect"}},
           .most_words = 1,
           .takes_paths = true},
          diff,
          {"diff", "diff --stat", "diff work -- src/"}};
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
