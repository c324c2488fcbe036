// The routes of a sandbox's changes to its project.
#include <algorithm>
#include <array>

#include "client/changes.h"
#include "frontends/http/api/call.h"

namespace redoubt::http {
namespace {

constexpr size_t kMostPathsOfApply = 1000;

Result<client::Changes> changes_of(const ApiCall& call) {
  const store::SandboxRecord& record = call.sandbox.record;
  if (record.project.empty()) {
    return fail(ErrorKind::kConflict, concat("the sandbox ", record.name, " has no project"),
                "create it with a workspace, or read its files one by one");
  }
  return client::Changes(call.server.host, call.server.state, record);
}

// A sandbox that has been removed is still known by its events.
template <typename T>
Result<T> unless_removed(const ApiCall& call, Result<T> result) {
  const store::SandboxRecord& record = call.sandbox.record;
  if (result || !result.error().is_not_found() ||
      store::StoredSandbox::open(call.server.state.directory(), record.id))
    return result;
  return fail(ErrorKind::kConflict, concat("the sandbox ", record.name, " has ended"),
              "only its events are left");
}

template <typename T>
Result<T> as_change(const ApiCall& call, Result<T> result) {
  return or_kind(unless_removed(call, std::move(result)), ErrorKind::kConflict);
}

Result<Strings> names_in(const client::Changes& changes, const JsonValue& paths) {
  return changes.names(changes.record().project, paths.texts());
}

Result<> serve_diff(ApiCall& call) {
  const JsonValue& query = call.query;
  const bool is_exact = query["patch"].text() == "exact";
  if (query["renames"].flag() && is_exact)
    return fail_input("an exact patch has no renames", "leave out renames, or patch=exact");
  workspace::DiffRequest request{
      .form = workspace::DiffRequest::Form::kListing,
      .style = is_exact ? workspace::PatchStyle::kExact : workspace::PatchStyle::kEscaped,
      .has_patches = query["patch"].text() != "none",
      .shows_renames = query["renames"].flag(),
      .directory = query["directory"].text()};
  if (query["expect"].type() != JsonValue::Type::kNull)
    request.expected_digest = query["expect"].text();
  std::string json;
  const workspace::TextSink sink = [&](std::string_view piece) -> Result<> {
    TRY(call.reserve(kCopiesOfReply * piece.size()));
    json += piece;
    return {};
  };
  if (call.sandbox.has_ended) {
    TRY(client::Changes::diff_of_nothing(call.server.state, request, sink));
  } else {
    const client::Changes changes(call.server.host, call.server.state, call.sandbox.record);
    TRY(changes.aim(request, changes.record().project, query["path"].texts()));
    TRY(unless_removed(call, changes.diff(request, sink)));
  }
  return call.trip.reply_json(200, json);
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

Result<> serve_apply(ApiCall& call) {
  TRY(check_may_apply(call));
  const JsonValue& body = call.body;
  const client::Changes changes = TRY(changes_of(call));
  const workspace::ApplyRequest request{.paths = TRY(names_in(changes, body["paths"])),
                                        .trusted = TRY(names_in(changes, body["trust"])),
                                        .overwrite = TRY(names_in(changes, body["overwrite"])),
                                        .markers = TRY(names_in(changes, body["markers"])),
                                        .rewrites = body["rewrite"].texts(),
                                        .except = TRY(names_in(changes, body["except"])),
                                        .branch = body["branch"].text(),
                                        .expected_digest = body["expect"].text(),
                                        .signs = call.caller.is_approver()};
  return reply_applied(call, TRY(as_change(call, changes.apply(request))));
}

std::string apply_json(const workspace::ApplyRecord& record, workspace::ApplySummary summary) {
  constexpr std::string_view kStates[] = {"interrupted", "applied", "partly_undone", "undone"};
  JsonObject json;
  json.text("id", record.id).text("time", format_time(record.time_ns));
  json.text("state", kStates[static_cast<int>(record.status)]);
  json.flag("live", !record.live_run.empty());
  json.number("files", static_cast<int64_t>(summary.files.size()));
  summary.files.resize(std::min(summary.files.size(), kMostPathsOfApply));
  json.texts("paths", summary.files).texts("refs", summary.refs);
  if (!summary.problem.empty()) json.text("problem", summary.problem);
  return json.str();
}

Result<> serve_applies(ApiCall& call) {
  const auto records = client::applies_of(call.server.state, call.sandbox.record.id);
  auto summaries = TRY(workspace::summarise_applies(call.server.state.directory(), records));
  Strings all;
  for (size_t i = 0; i < records.size(); ++i) {
    all.push_back(apply_json(records[i], std::move(summaries[i])));
    TRY(call.reserve(kCopiesOfReply * all.back().size()));
  }
  return call.trip.reply_json(200, JsonObject().raw("applies", json_array(all)).str());
}

Result<> serve_undo_apply(ApiCall& call) {
  const auto records = client::applies_of(call.server.state, call.sandbox.record.id);
  const auto record = std::ranges::find(records, call.item, &workspace::ApplyRecord::id);
  if (record == records.end()) {
    return fail(ErrorKind::kNotFound,
                concat("the sandbox ", call.sandbox.record.name, " has no apply '", call.item, "'"),
                "list its applies; an old one may have left the history");
  }
  auto undone = TRY(or_kind(client::undo_in_project(call.server.host, call.server.state, *record),
                            ErrorKind::kConflict));
  return reply_applied(call, std::move(undone.report));
}

Result<> serve_undo(ApiCall& call) {
  return reply_applied(call, TRY(as_change(call, TRY(changes_of(call)).undo())));
}

Result<> serve_discard(ApiCall& call) {
  const client::Changes changes = TRY(changes_of(call));
  const size_t count =
      TRY(as_change(call, changes.drop(TRY(names_in(changes, call.body["paths"])))));
  return call.trip.reply_json(200, JsonObject().number("files", static_cast<int64_t>(count)).str());
}

}  // namespace

ApiHandlers change_handlers() {
  return {
      {"diff", serve_diff},           {"apply", serve_apply},          {"undo", serve_undo},
      {"listApplies", serve_applies}, {"undoApply", serve_undo_apply}, {"discard", serve_discard}};
}

}  // namespace redoubt::http
