#include "workspace/worker/review/listing_json.h"

#include <algorithm>

#include "base/crypto.h"
#include "workspace/worker/review/digest.h"
#include "workspace/worker/review/report.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kRoomForPatches = 32 * kMiB;
constexpr size_t kRoomForOneOfMany = 2 * kMiB;

// Lets a client tell whether content that it fetched for an earlier diff is still current.
std::string revision_of(const ReviewItem& item) {
  std::string facts;
  for (const Change* change : item.changes)
    facts +=
        concat(change->name, '\0', change->fingerprint, '\0', change->host.entry.stamp(), '\0');
  return sha256_hex(facts).substr(0, 32);
}

// The deleted halves of the renames that the items have whole, by their new names. A held file
// keeps its own patch, since a rename's would not show the content that is to be trusted.
std::map<std::string, const Change*> whole_renames(const std::vector<ReviewItem>& items) {
  PathSet additions;
  for (const ReviewItem& item : items) {
    if (!item.changes[0]->renamed_from.empty() && item.hold().empty()) additions.insert(item.name);
  }
  std::map<std::string, const Change*> renames;
  for (const ReviewItem& item : items) {
    const Change* change = item.changes[0];
    if (additions.contains(change->renamed_to)) renames.emplace(change->renamed_to, change);
  }
  return renames;
}

Result<Strings> file_entries(const Review& review, const DiffRequest& request) {
  const PatchStyle style = request.style;
  const std::vector<ReviewItem> items = review_items(review, request.paths);
  std::map<std::string, const Change*> renames;
  if (request.shows_renames) renames = whole_renames(items);
  const auto patch_of = [&](const ReviewItem& item) {
    const auto rename = renames.find(item.name);
    return rename == renames.end() ? item.patch(style)
                                   : format_rename(*rename->second, *item.changes[0], style);
  };
  const bool is_alone = items.size() - renames.size() == 1;
  size_t room = kRoomForPatches;
  Strings files;
  for (const ReviewItem& item : items) {
    JsonObject file = item.json();
    const Change& change = *item.changes[0];
    file.text("measure", item.is_summary ? counted(item.changes.size(), "change")
                                         : TRY(measure_change(change)));
    bool is_omitted = false;
    if (request.has_patches && !renames.contains(change.renamed_to)) {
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
    files.push_back(file.str());
  }
  return files;
}

std::string ref_entry(const Repository& repository, const RefUpdate& update,
                      std::string_view kind) {
  JsonObject json;
  json.text("name", describe_ref(repository, update.ref)).text("kind", kind);
  json.text("repository", repository.work_tree);
  json.texts("commits", {update.commit_ids.begin(), update.commit_ids.end()});
  json.flag("with_files", update.ref == repository.own_ref() &&
                              repository.route != Repository::Route::kOtherBranch);
  if (!update.conflict.empty()) json.text("conflict", update.conflict);
  return json.texts("held_paths", update.held_paths).str();
}

Strings ref_entries(const Review& review) {
  constexpr std::string_view kKinds[] = {"advance", "replay", "rewrite", "keep"};
  Strings refs;
  for (const Repository& repository : review.repositories) {
    if (!repository.problem.empty()) continue;
    for (const RefUpdate& update : repository.updates)
      refs.push_back(ref_entry(repository, update, kKinds[static_cast<int>(update.kind)]));
    if (repository.route != Repository::Route::kSwitch) continue;
    const RefUpdate head{.ref = repository.own_ref(),
                         .conflict = repository.head_conflict,
                         .held_paths = repository.head_held_paths};
    refs.push_back(ref_entry(repository, head, "switch"));
  }
  return refs;
}

// Where a digest is expected, no new one is kept: reading file after file beside a growing log
// would push out the one that the reader means to apply.
Result<std::string> digest_for_listing(const Review& review, const DiffRequest& request) {
  if (review.project == nullptr) return std::string();
  return request.expected_digest ? *request.expected_digest : remember_digest(review, {});
}

}  // namespace

Result<std::string> listing_json(const Review& review, const DiffRequest& request) {
  JsonObject json;
  json.text("digest", TRY(digest_for_listing(review, request)));
  json.raw("files", json_array(TRY(file_entries(review, request))));
  Strings versions;
  TRY(for_each_other_version(
      review, request.paths, request.style, [&](const auto& path, const auto& patch) {
        versions.push_back(JsonObject().text("path", path).text("patch", patch).str());
        return Result<>();
      }));
  json.number("commits", static_cast<int64_t>(review.commit_count()));
  json.raw("refs", json_array(ref_entries(review)))
      .texts("notes", closing_lines(review, request.paths));
  return json.raw("other_versions", json_array(versions)).str();
}

}  // namespace redoubt::workspace
