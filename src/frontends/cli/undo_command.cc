#include "base/clock.h"
#include "base/report.h"
#include "base/unicode.h"
#include "client/changes.h"
#include "frontends/cli/command.h"
#include "frontends/cli/review_output.h"
#include "frontends/cli/table.h"

namespace redoubt::cli {
namespace {

std::string_view status_word(const workspace::ApplyRecord& record) {
  constexpr std::string_view kWords[] = {"interrupted", "applied", "partly undone", "undone"};
  return kWords[static_cast<int>(record.status)];
}

std::string minute_of(const workspace::ApplyRecord& record) {
  return replace_all(format_time(record.time_ns).substr(0, 16), "T", " ");
}

Result<int> list_applies(const store::Host& host, const store::State& state, bool as_json) {
  const workspace::History::Listing listing = TRY(client::applies_here(host, state));
  Strings objects;
  std::vector<Strings> rows = {{"ID", "APPLIED (UTC)", "SANDBOX", "STATE", "CHANGED"}};
  const auto summaries = TRY(workspace::summarise_applies(state.directory(), listing.records));
  for (size_t i = 0; const workspace::ApplyRecord& record : listing.records) {
    const workspace::ApplySummary& summary = summaries[i++];
    if (!summary.problem.empty()) return fail(summary.problem, summary.fix);
    JsonObject json;
    json.text("id", record.id)
        .text("time", format_time(record.time_ns))
        .text("sandbox", record.sandbox);
    json.text("state", status_word(record)).flag("live", !record.live_run.empty());
    objects.push_back(json.texts("files", summary.files).texts("refs", summary.refs).str());
    Strings changed = summary.refs;
    for (std::string& ref : changed) ref = replace_all(ref, "refs/heads/", "branch ");
    if (!summary.files.empty()) changed.insert(changed.begin(), name_a_few(summary.files));
    rows.push_back({record.id, minute_of(record), record.sandbox, std::string(status_word(record)),
                    printable(join(changed, "; "))});
  }
  if (as_json) {
    TRY(print(printable(json_array(objects)) + "\n"));
  } else if (objects.empty()) {
    say("this project has no applies to take back");
  } else {
    TRY(print(format_table(rows)));
  }
  for (const Error& error : listing.unreadable) say(error);
  return 0;
}

Result<int> take_back(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("list") ? !arguments.words.empty() : arguments.has("json"))
    return fail_input("--list takes no id, and --json goes only with --list",
                      "give an id, or --list");
  const store::State state = TRY(store::State::open(host));
  if (arguments.has("list")) return list_applies(host, state, arguments.has("json"));
  const workspace::ApplyRecord record = TRY(client::select_apply(host, state, arguments.word(0)));
  const auto [report, sandbox] = TRY(client::undo_in_project(host, state, record));
  say(concat("taking back the apply ", record.id, " of ", minute_of(record),
             " UTC, from the sandbox ", record.sandbox));
  say_undo_report(report, sandbox ? sandbox->name : "");
  return report.is_complete() ? 0 : kRefusedStatus;
}

}  // namespace

Command undo_command() {
  return {"undo",
          "[ID | --list [--json]]",
          "Take back the project's latest apply; again for the one before.",
          {.options = {{"list", "", "list the applies that are kept"},
                       {"json", "", "list them as JSON"}},
           .most_words = 1},
          take_back,
          {"undo", "undo --list"}};
}

}  // namespace redoubt::cli
