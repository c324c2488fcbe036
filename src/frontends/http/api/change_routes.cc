// The routes of a sandbox's changes to its project. Each lets go of the sandbox before it replies,
// so that a slow client does not keep it frozen.
#include <algorithm>
#include <array>

#include "base/path.h"
#include "frontends/http/api/call.h"
#include "frontends/http/api/diff_reply.h"
#include "lifecycle/applies.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/selection.h"
#include "workspace/history/undo.h"

namespace redoubt::http {
namespace {

constexpr size_t kMostPathsOfApply = 1000;

Result<std::unique_ptr<lifecycle::LockedSandbox>> hold_project(const ApiCall& call) {
  const store::SandboxRecord& record = call.sandbox.record;
  if (record.project.empty()) {
    return fail(ErrorKind::kConflict, concat("the sandbox ", record.name, " has no project"),
                "create it with a workspace, or read its files one by one");
  }
  auto held = lifecycle::LockedSandbox::hold(call.server.host, call.server.state, record.id);
  if (held || !held.error().is_not_found()) return held;
  return fail(ErrorKind::kConflict, concat("the sandbox ", record.name, " has ended"),
              "only its events are left");
}

Result<Strings> names_in(const ApiCall& call, const JsonValue& paths) {
  const store::SandboxRecord& record = call.sandbox.record;
  return lifecycle::review_names(record, record.project, paths.texts());
}

Result<> serve_diff(ApiCall& call) {
  if (call.query["renames"].flag() && call.query["patch"].text() == "exact")
    return fail_input("an exact patch has no renames", "leave out renames, or patch=exact");
  const bool has_none = call.sandbox.has_ended || call.sandbox.record.project.empty();
  const Strings paths = has_none ? Strings() : TRY(names_in(call, call.query["path"]));
  auto held = has_none ? nullptr : TRY(hold_project(call));
  const JsonObject json = TRY(diff_reply(
      call, held ? TRY(held->review(workspace::ReviewDepth::kFull)) : workspace::Review(), paths));
  held.reset();
  return call.trip.reply_json(200, json.str());
}

std::string path_errors_json(const std::vector<workspace::PathError>& errors) {
  Strings all;
  for (const workspace::PathError& one : errors)
    all.push_back(JsonObject().text("path", one.name).text("reason", one.reason).str());
  return json_array(all);
}

Result<> reply_applied(ApiCall& call, workspace::ApplyReport report) {
  JsonObject json;
  json.flag("complete", report.is_complete()).number("files", static_cast<int64_t>(report.files));
  json.raw("held", path_errors_json(report.held))
      .raw("conflicts", path_errors_json(report.conflicts));
  json.raw("failures", path_errors_json(report.failures));
  if (!report.id.empty()) json.text("id", report.id);
  json.texts("marked", report.marked).texts("waiting", report.waiting);
  report.notes.insert(report.notes.end(), report.waiting.begin(), report.waiting.end());
  return call.trip.reply_json(200, json.texts("notes", report.notes).str());
}

Result<> check_may_apply(const ApiCall& call) {
  if (!call.may_apply()) {
    return fail(ErrorKind::kDenied, "a run token cannot apply changes on this server",
                "use the approver's token, or have the server started with --let-apply");
  }
  const JsonValue& body = call.body;
  const bool overrules =
      std::ranges::any_of(std::array{"trust", "overwrite", "markers", "rewrite"},
                          [&](const char* field) { return !body[field].items().empty(); });
  if (overrules && !call.caller.is_approver()) {
    return fail(ErrorKind::kDenied,
                "a run token can neither trust held files nor overwrite your files or commits",
                "use the approver's token");
  }
  if (body["expect"].text().empty() &&
      (overrules || body["expect"].type() != JsonValue::Type::kNull)) {
    return fail_input(
        "there is no digest in expect, which trust, overwrite, markers and rewrite need",
        "read the diff, and send its digest");
  }
  if (body["branch"].type() == JsonValue::Type::kNull) return {};
  // An empty name would mean the work tree, which is what the caller wants to spare.
  if (body["branch"].text().empty()) return fail_input("the branch has no name", "give it one");
  if (!body["except"].items().empty())
    return fail_input("a branch takes all of the sandbox's work", "leave out except, or branch");
  return {};
}

// The changes at and beneath the paths in `except`. A misspelt path is an error, since the file
// that it was meant to keep back would otherwise be applied.
Result<workspace::PathSet> declined_changes(const ApiCall& call,
                                            lifecycle::LockedSandbox& sandbox) {
  const Strings paths = TRY(names_in(call, call.body["except"]));
  if (paths.empty()) return workspace::PathSet();
  const workspace::PathSet named(paths.begin(), paths.end());
  workspace::PathSet unmatched = named;
  workspace::PathSet declined = named;
  // Only a full review has the new name of a file that the host has renamed.
  const workspace::Review review = TRY(sandbox.review(workspace::ReviewDepth::kFull));
  for (const workspace::Change& change : review.changes) {
    for (std::string at = change.name; !at.empty() && at != "/"; at = parent_path(at)) {
      if (!named.contains(at)) continue;
      declined.insert(change.name);
      unmatched.erase(at);
    }
  }
  if (unmatched.empty()) return declined;
  return fail_input(concat("nothing was applied: the sandbox has no change at '",
                           *unmatched.begin(), "' to leave out"),
                    "name paths as the diff does");
}

Result<> serve_apply(ApiCall& call) {
  TRY(check_may_apply(call));
  const JsonValue& body = call.body;
  auto held = TRY(hold_project(call));
  const workspace::ApplyRequest request{.paths = TRY(names_in(call, body["paths"])),
                                        .trusted = TRY(names_in(call, body["trust"])),
                                        .overwrite = TRY(names_in(call, body["overwrite"])),
                                        .markers = TRY(names_in(call, body["markers"])),
                                        .rewrites = body["rewrite"].texts(),
                                        .declined = TRY(declined_changes(call, *held)),
                                        .branch = body["branch"].text(),
                                        .expected_digest = body["expect"].text(),
                                        .signs = call.caller.is_approver()};
  workspace::ApplyReport report = TRY(or_kind(held->apply(request), ErrorKind::kConflict));
  held.reset();
  return reply_applied(call, std::move(report));
}

// From the history, which outlasts the sandbox and can be read without freezing it.
std::vector<workspace::ApplyRecord> applies_of(const ApiCall& call) {
  std::vector<workspace::ApplyRecord> records =
      workspace::History(call.server.state.directory()).list().records;
  std::erase_if(records, [&](const workspace::ApplyRecord& one) {
    return one.sandbox_id != call.sandbox.record.id;
  });
  return records;
}

std::string apply_json(const workspace::History& history, const workspace::ApplyRecord& record) {
  constexpr std::string_view kStates[] = {"interrupted", "applied", "partly_undone", "undone"};
  const auto read = workspace::summarise_apply(history, record);
  workspace::ApplySummary summary = read.value_or(workspace::ApplySummary());
  JsonObject json;
  json.text("id", record.id).text("time", format_time(record.time_ns));
  json.text("state", kStates[static_cast<int>(record.status)]);
  json.flag("live", !record.live_run.empty());
  json.number("files", static_cast<int64_t>(summary.files.size()));
  summary.files.resize(std::min(summary.files.size(), kMostPathsOfApply));
  json.texts("paths", summary.files).texts("refs", summary.refs);
  if (!read) json.text("problem", read.error().message);
  return json.str();
}

Result<> serve_applies(ApiCall& call) {
  const workspace::History history(call.server.state.directory());
  Strings all;
  for (const workspace::ApplyRecord& record : applies_of(call))
    TRY(call.reserve(kCopiesOfReply * all.emplace_back(apply_json(history, record)).size()));
  return call.trip.reply_json(200, JsonObject().raw("applies", json_array(all)).str());
}

Result<> serve_undo_apply(ApiCall& call) {
  const std::vector<workspace::ApplyRecord> records = applies_of(call);
  const auto record = std::ranges::find(records, call.item, &workspace::ApplyRecord::id);
  if (record == records.end()) {
    return fail(ErrorKind::kNotFound,
                concat("the sandbox ", call.sandbox.record.name, " has no apply '", call.item, "'"),
                "list its applies; an old one may have left the history");
  }
  lifecycle::Undone undone =
      TRY(or_kind(lifecycle::undo_in_project(call.server.host, call.server.state, *record),
                  ErrorKind::kConflict));
  return reply_applied(call, std::move(undone.report));
}

Result<> serve_undo(ApiCall& call) {
  workspace::ApplyReport report =
      TRY(or_kind(TRY(hold_project(call))->undo(), ErrorKind::kConflict));
  return reply_applied(call, std::move(report));
}

Result<> serve_discard(ApiCall& call) {
  auto held = TRY(hold_project(call));
  const size_t count =
      TRY(or_kind(held->drop(TRY(names_in(call, call.body["paths"]))), ErrorKind::kConflict));
  held.reset();
  return call.trip.reply_json(200, JsonObject().number("files", static_cast<int64_t>(count)).str());
}

}  // namespace

ApiHandlers change_handlers() {
  return {
      {"diff", serve_diff},           {"apply", serve_apply},          {"undo", serve_undo},
      {"listApplies", serve_applies}, {"undoApply", serve_undo_apply}, {"discard", serve_discard}};
}

}  // namespace redoubt::http
