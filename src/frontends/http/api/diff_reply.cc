#include "frontends/http/api/diff_reply.h"

#include <algorithm>

#include "base/crypto.h"
#include "workspace/review/digest.h"
#include "workspace/review/report.h"

namespace redoubt::http {
namespace {

constexpr size_t kRoomForPatches = 32 * kMiB;
constexpr size_t kRoomForOneOfMany = 2 * kMiB;

workspace::PatchStyle asked_style(const ApiCall& call) {
  return call.query["patch"].text() == "exact" ? workspace::PatchStyle::kExact
                                               : workspace::PatchStyle::kEscaped;
}

// Lets a client tell whether content that it fetched for an earlier diff is still current.
std::string revision_of(const workspace::ReviewItem& item) {
  std::string facts;
  for (const workspace::Change* change : item.changes)
    facts +=
        concat(change->name, '\0', change->fingerprint, '\0', change->host.entry.stamp(), '\0');
  return sha256_hex(facts).substr(0, 32);
}

// The deleted halves of the renames that the items have whole, by their new names. A held file
// keeps its own patch, since a rename's would not show the content that is to be trusted.
std::map<std::string, const workspace::Change*> whole_renames(
    const std::vector<workspace::ReviewItem>& items) {
  workspace::PathSet additions;
  for (const workspace::ReviewItem& item : items) {
    if (!item.changes[0]->renamed_from.empty() && item.hold().empty()) additions.insert(item.name);
  }
  std::map<std::string, const workspace::Change*> renames;
  for (const workspace::ReviewItem& item : items) {
    const workspace::Change* change = item.changes[0];
    if (additions.contains(change->renamed_to)) renames.emplace(change->renamed_to, change);
  }
  return renames;
}

Result<Strings> file_entries(ApiCall& call, const workspace::Review& review, const Strings& paths) {
  const workspace::PatchStyle style = asked_style(call);
  const std::vector<workspace::ReviewItem> items = workspace::review_items(review, paths);
  std::map<std::string, const workspace::Change*> renames;
  if (call.query["renames"].flag()) renames = whole_renames(items);
  const auto patch_of = [&](const workspace::ReviewItem& item) {
    const auto rename = renames.find(item.name);
    return rename == renames.end()
               ? item.patch(style)
               : workspace::format_rename(*rename->second, *item.changes[0], style);
  };
  const bool is_alone = items.size() - renames.size() == 1;
  size_t room = kRoomForPatches;
  Strings files;
  for (const workspace::ReviewItem& item : items) {
    JsonObject file = item.json();
    const workspace::Change& change = *item.changes[0];
    file.text("measure", item.is_summary ? counted(item.changes.size(), "change")
                                         : TRY(workspace::measure_change(change)));
    bool is_omitted = false;
    if (call.query["patch"].text() != "none" && !renames.contains(change.renamed_to)) {
      const std::string patch = room > 0 ? TRY(patch_of(item)) : "";
      is_omitted = room == 0 || (!is_alone && patch.size() > kRoomForOneOfMany);
      if (is_omitted) {
        file.flag("patch_omitted", true);
      } else {
        room -= std::min(room, patch.size());
        file.text("patch", patch);
      }
    }
    if (is_omitted || item.is_summary) file.text("revision", revision_of(item));
    TRY(call.reserve(kCopiesOfReply * files.emplace_back(file.str()).size()));
  }
  return files;
}

std::string ref_entry(const workspace::Repository& repository, const workspace::RefUpdate& update,
                      std::string_view kind) {
  JsonObject json;
  json.text("name", workspace::describe_ref(repository, update.ref)).text("kind", kind);
  json.text("repository", repository.work_tree);
  json.texts("commits", {update.commit_ids.begin(), update.commit_ids.end()});
  json.flag("with_files", update.ref == repository.own_ref() &&
                              repository.route != workspace::Repository::Route::kOtherBranch);
  if (!update.conflict.empty()) json.text("conflict", update.conflict);
  return json.texts("held_paths", update.held_paths).str();
}

Strings ref_entries(const workspace::Review& review) {
  constexpr std::string_view kKinds[] = {"advance", "replay", "rewrite", "keep"};
  Strings refs;
  for (const workspace::Repository& repository : review.repositories) {
    if (!repository.problem.empty()) continue;
    for (const workspace::RefUpdate& update : repository.updates)
      refs.push_back(ref_entry(repository, update, kKinds[static_cast<int>(update.kind)]));
    if (repository.route != workspace::Repository::Route::kSwitch) continue;
    const workspace::RefUpdate head{.ref = repository.own_ref(),
                                    .conflict = repository.head_conflict,
                                    .held_paths = repository.head_held_paths};
    refs.push_back(ref_entry(repository, head, "switch"));
  }
  return refs;
}

// With `expect`, no new digest is kept: reading file after file beside a growing log would push
// out the one that the reader means to apply.
Result<std::string> digest_for_reply(const ApiCall& call, const workspace::Review& review,
                                     const Strings& paths) {
  if (review.project == nullptr) return std::string();
  const JsonValue& expected = call.query["expect"];
  if (expected.type() == JsonValue::Type::kNull) return workspace::remember_digest(review, {});
  if (workspace::check_digest(review, expected.text(), paths, {})) return expected.text();
  return fail(ErrorKind::kConflict, "the changes are not the ones that were reviewed",
              "review them again");
}

}  // namespace

Result<JsonObject> diff_reply(ApiCall& call, const workspace::Review& review,
                              const Strings& paths) {
  JsonObject json;
  json.text("digest", TRY(digest_for_reply(call, review, paths)));
  json.raw("files", json_array(TRY(file_entries(call, review, paths))));
  Strings versions;
  TRY(workspace::for_each_other_version(
      review, paths, asked_style(call), [&](const auto& path, const auto& patch) {
        versions.push_back(JsonObject().text("path", path).text("patch", patch).str());
        return call.reserve(kCopiesOfReply * versions.back().size());
      }));
  const std::string refs = json_array(ref_entries(review));
  TRY(call.reserve(kCopiesOfReply * refs.size()));
  json.number("commits", static_cast<int64_t>(review.commit_count())).raw("refs", refs);
  return json.texts("notes", workspace::closing_lines(review, paths))
      .raw("other_versions", json_array(versions));
}

}  // namespace redoubt::http
