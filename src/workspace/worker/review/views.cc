#include "workspace/worker/review/views.h"

#include <algorithm>

#include "base/path.h"
#include "base/unicode.h"
#include "workspace/worker/review/digest.h"
#include "workspace/worker/review/listing_json.h"
#include "workspace/worker/review/report.h"

namespace redoubt::workspace {
namespace {

Result<ConflictSides> sides_of(const Change& change) {
  return ConflictSides{change.name, TRY(change.base.read(kMaxMergeSize)),
                       TRY(change.host.read(kMaxMergeSize)), TRY(change.own.read(kMaxMergeSize)),
                       TRY(change.marked.read(SIZE_MAX))};
}

// What the user has written since the sandbox started may be something that it was never shown.
Strings take_out_users_side(Review& review, const Strings& paths) {
  const auto has_users_side = [](const Change& change) {
    return !change.conflict.empty() || change.is_merged;
  };
  Strings names;
  for (Change& change : review.changes) {
    if (has_users_side(change) && is_selected(paths, change.name))
      names.push_back(change.path_in_sandbox());
    change.renamed_from.clear();
    change.renamed_to.clear();
  }
  std::erase_if(review.changes, has_users_side);
  for (Repository& repository : review.repositories) repository.held_versions.clear();
  return names;
}

void outline_commits(const Review& review, const Repository& repository, ReviewOutline& outline) {
  for (const RefUpdate& update : repository.updates) {
    if (update.kind == RefUpdate::Kind::kRewrite && update.conflict.empty())
      outline.rewrites.push_back(describe_ref(repository, update.ref));
  }
  // A path may need trust for what commits do to it alone.
  for (const HeldVersion& version : repository.held_versions) {
    const auto covers = [&](const ReviewOutline::Item& item) {
      return !item.hold.empty() && is_within(version.path, item.name);
    };
    if (std::ranges::none_of(outline.items, covers))
      outline.items.push_back({version.path, "", "commits change it", "",
                               review.project->is_or_was_hidden(version.path)});
  }
}

}  // namespace

ChangeSummary summary_of(const Review& review) {
  return {!review.is_empty(), review.file_count(), review.commit_count()};
}

Result<> write_diff(Review& review, const DiffRequest& request, const TextSink& sink) {
  using Form = DiffRequest::Form;
  const Strings& paths = request.paths;
  if (request.expected_digest && review.project != nullptr &&
      !check_digest(review, *request.expected_digest, paths, {})) {
    return fail(ErrorKind::kConflict, "the changes are not the ones that were reviewed",
                "review them again");
  }
  if (request.is_for_sandbox) {
    for (const std::string& name : take_out_users_side(review, paths))
      TRY(sink(concat("# ", printable(name), ": not shown, as the user has changed it too\n")));
  } else if (request.form == Form::kStatistics) {
    TRY(remember_digest(review, paths));
  }
  if (request.form == Form::kStatistics) return write_statistics(review, paths, sink);
  if (request.form == Form::kJson) return sink(review_json(review, paths));
  if (request.form == Form::kListing) return sink(TRY(listing_json(review, request)));
  return write_patch(review, paths, request.style, sink);
}

Result<ReviewOutline> outline_of(const Review& review) {
  ReviewOutline outline{.with_other_versions = TRY(paths_with_other_versions(review, {})),
                        .digest = TRY(remember_digest(review, {}))};
  for (const ReviewItem& item : review_items(review, {})) {
    const Change& change = *item.changes[0];
    outline.items.push_back({.name = item.name,
                             .kind = std::string(item.kind()),
                             .hold = change.is_on_other_branch ? "" : item.hold(),
                             .is_hidden = change.layer->is_or_was_hidden(change.path),
                             .is_in_commits = item.is_in_commits});
    if (change.is_on_other_branch || item.is_summary) continue;
    outline.items.back().conflict = change.conflict;
    if (change.marked.exists()) outline.items.back().sides = TRY(sides_of(change));
  }
  for (const Repository& repository : review.repositories)
    outline_commits(review, repository, outline);
  TRY(write_statistics(review, {}, [&](std::string_view text) -> Result<> {
    outline.statistics += text;
    return {};
  }));
  return outline;
}

Result<Conflicts> conflicts_of(const Review& review, const Strings& paths) {
  Conflicts conflicts{.digest = TRY(remember_digest(review, paths))};
  for (const Change& change : review.changes) {
    if (change.marked.exists() && is_selected(paths, change.name) &&
        (!change.is_on_other_branch || !paths.empty())) {
      conflicts.files.push_back(TRY(sides_of(change)));
    }
  }
  return conflicts;
}

}  // namespace redoubt::workspace
