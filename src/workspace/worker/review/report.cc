#include "workspace/worker/review/report.h"

#include <algorithm>

#include "base/json.h"
#include "base/path.h"
#include "base/unicode.h"
#include "base/units.h"
#include "workspace/worker/git/steps.h"
#include "workspace/worker/review/digest.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMostCommitsShown = 100;
constexpr size_t kMostRemarksShown = 10;
constexpr size_t kMostLossesShown = 5;

// What a summary does to the host's files. git has no copy of those that it ignores.
struct Losses {
  Strings deleted;
  Strings overwritten;
};

Losses losses_in(const ReviewItem& item) {
  Losses losses;
  for (const Change* change : item.changes) {
    if (change->kind() == "deleted") {
      losses.deleted.push_back(change->name);
    } else if (change->before().is_file() || change->before().is_link()) {
      losses.overwritten.push_back(change->name);
    }
  }
  return losses;
}

std::string first_few(Strings names) {
  const size_t count = names.size();
  names.resize(std::min(count, kMostLossesShown));
  return command_line(names) +
         (count > names.size() ? concat(" and ", count - names.size(), " more") : "");
}

std::string_view what_is_summarised(const ReviewItem& item) {
  if (item.is_environment()) return "a Python environment";
  return item.hold().empty() && base_name(item.name) != ".git" ? "ignored by git"
                                                               : "a new repository";
}

Strings summary_lines(const ReviewItem& item) {
  uint64_t bytes = 0;
  Strings remarks;
  for (const Change* change : item.changes) {
    if (change->after().is_file()) bytes += change->after().entry.size;
    if (!change->remark.empty())
      remarks.push_back(concat("  ", change->name, ": ", change->remark));
  }
  if (remarks.size() > kMostRemarksShown) {
    remarks[kMostRemarksShown] = concat("  and ", remarks.size() - kMostRemarksShown, " more such");
    remarks.resize(kMostRemarksShown + 1);
  }
  const auto [deleted, overwritten] = losses_in(item);
  if (!overwritten.empty())
    remarks.insert(remarks.begin(), "  overwrites your " + first_few(overwritten));
  if (!deleted.empty()) remarks.insert(remarks.begin(), "  deletes your " + first_few(deleted));
  const auto is_added = [](const Change* change) { return change->kind() == "added"; };
  const std::string counts =
      concat(" (", std::ranges::count_if(item.changes, is_added), " added, ", overwritten.size(),
             " overwritten, ", deleted.size(), " deleted), ");
  remarks.insert(
      remarks.begin(),
      concat(item.name, ": ", counted(item.changes.size(), "change"), counts, format_bytes(bytes),
             ", ", what_is_summarised(item), item.hold().empty() ? "" : ", held back",
             "; to list: redoubt diff -- ", shell_word(item.name)));
  return remarks;
}

void add_update_lines(const Repository& repository, const RefUpdate& update, Strings& lines) {
  using enum RefUpdate::Kind;
  if (update.kind == kKeep) {
    lines.push_back(concat(update.what, ", ", update.ours.substr(0, 10),
                           ": will be kept under refs/redoubt, and not applied"));
    return;
  }
  const bool is_replayed = update.kind == kReplay && update.conflict.empty();
  lines.push_back(concat(
      describe_ref(repository, update.ref), update.theirs.empty() ? " (new)" : "", ": ",
      counted(update.commits.size(), "new commit"), is_replayed ? ", to go on top of yours" : ""));
  for (size_t i = 0; i < std::min(update.commits.size(), kMostCommitsShown); ++i) {
    lines.push_back("  commit " + update.commits[i]);
  }
  if (!update.conflict.empty()) lines.push_back("  conflict: " + update.conflict);
  if (update.kind == kRewrite) {
    lines.push_back(concat("  held back, for dropping your commits up to ",
                           update.theirs.substr(0, 10), ", as an amend or a rebase does"));
  }
  if (!update.held_paths.empty()) {
    lines.push_back("  held back, for touching " + command_line(update.held_paths));
  }
}

Result<> write_comments(const Strings& lines, PatchStyle style, const TextSink& sink) {
  for (const std::string& line : lines) TRY(sink(patch_comment(line, style)));
  return {};
}

Result<std::string> statistics_line(const Change& change, size_t width) {
  std::string name = printable(change.name);
  name.resize(std::max(name.size(), width), ' ');
  std::string line =
      concat(upper_case(change.kind().substr(0, 1)), " ", name, "  ", TRY(measure_change(change)));
  if (!change.hold.empty()) line += concat("  (held back: ", change.hold, ")");
  if (!change.is_on_other_branch) {
    if (!change.conflict.empty()) line += concat("  (conflict: ", change.conflict, ")");
    if (change.is_merged) line += "  (merged with your changes)";
  }
  if (!change.renamed_from.empty())
    line += concat("  (renamed from ", printable(change.renamed_from), ")");
  if (!change.remark.empty()) line += concat("  (", change.remark, ")");
  return printable(line) + "\n";
}

}  // namespace

Strings closing_lines(const Review& review, const Strings& paths) {
  Strings lines;
  for (const LeftOut& entry : review.left_out) {
    if (is_selected(paths, entry.path))
      lines.push_back(concat(entry.path, ": left out: ", entry.reason));
  }
  if (!paths.empty()) return lines;
  for (const Repository& repository : review.repositories) {
    if (!repository.problem.empty()) {
      lines.push_back(concat(repository.on_host(),
                             ": its commits cannot be brought back: ", repository.problem));
      continue;
    }
    for (const RefUpdate& update : repository.updates) add_update_lines(repository, update, lines);
    if (repository.route == Repository::Route::kSwitch && repository.own_ref() != "HEAD")
      lines.push_back("HEAD is now on " + describe_ref(repository, repository.own_ref()));
    if (!repository.head_held_paths.empty()) {
      lines.push_back("  the switch of HEAD is held back, for changing " +
                      command_line(repository.head_held_paths));
    }
    if (!repository.head_conflict.empty())
      lines.push_back("  conflict: " + repository.head_conflict);
    if (repository.route == Repository::Route::kOtherBranch)
      lines.push_back(repository.why_other_branch + ", so your work tree will stay as it is");
    for (const std::string& what : repository.left_behind) lines.push_back("not applied: " + what);
  }
  for (const std::string& work : review.elsewhere) lines.push_back("not applied: " + work);
  return lines;
}

Result<> for_each_other_version(const Review& review, const Strings& paths, PatchStyle style,
                                const VersionSink& sink) {
  std::map<std::string_view, const Change*> listed;
  for (const Repository& repository : review.repositories) {
    if (repository.held_versions.empty() || !repository.problem.empty()) continue;
    for (const Change& change : review.changes) {
      if (change.ignored_with.empty()) listed.emplace(change.name, &change);
    }
    for (const HeldVersion& version : repository.held_versions) {
      if (!is_selected(paths, version.path)) continue;
      const auto found = listed.find(version.path);
      const Change* reviewed = found == listed.end() ? nullptr : found->second;
      const std::string text =
          TRY(format_held_version(repository, version, *review.project, reviewed, style));
      if (!text.empty()) TRY(sink(version.path, text));
    }
  }
  return {};
}

std::string_view ReviewItem::kind() const {
  const std::string_view first = changes.at(0)->kind();
  const auto agrees = [&](const Change* change) { return change->kind() == first; };
  return std::ranges::all_of(changes, agrees) ? first : "modified";
}

std::string ReviewItem::hold() const {
  return changes.at(0)->hold;
}

bool ReviewItem::is_environment() const {
  return is_summary && changes.at(0)->group == name && !changes[0]->is_database;
}

JsonObject ReviewItem::json() const {
  const Change& first = *changes[0];
  JsonObject entry;
  entry.text("path", name).text("change", kind()).flag("held", !first.hold.empty());
  if (!first.hold.empty()) entry.text("held_for", first.hold);
  if (first.is_on_other_branch) {
    entry.flag("other_branch", true);
  } else if (!first.conflict.empty()) {
    entry.text("conflict", first.conflict);
    if (first.marked.exists()) entry.flag("has_markers", true);
  } else if (first.is_merged && !is_summary) {
    entry.flag("merged", true);
  }
  if (!first.renamed_from.empty()) entry.text("renamed_from", first.renamed_from);
  if (!first.renamed_to.empty()) entry.text("renamed_to", first.renamed_to);
  if (!first.group.empty()) entry.text("group", first.group);
  if (is_in_commits) entry.flag("in_commits", true);
  if (!first.remark.empty() && !is_summary) entry.text("remark", first.remark);
  if (is_summary) {
    const Losses losses = losses_in(*this);
    entry.number("summarises", static_cast<int64_t>(changes.size()))
        .number("overwrites", static_cast<int64_t>(losses.overwritten.size()))
        .number("deletes", static_cast<int64_t>(losses.deleted.size()));
  }
  return entry;
}

Result<std::string> ReviewItem::patch(PatchStyle style) const {
  if (!is_summary) return format_patch(*changes.at(0), style);
  std::string text;
  for (const std::string& line : summary_lines(*this)) text += patch_comment(line, style);
  return text;
}

std::vector<ReviewItem> review_items(const Review& review, const Strings& paths) {
  std::vector<ReviewItem> items;
  std::map<std::string, size_t> summaries;
  for (const Change& change : review.changes) {
    if (change.implied || !is_selected(paths, change.name)) continue;
    const Repository* repository = review.repository_of(change);
    const bool is_in_commits =
        repository != nullptr && repository->commit_paths.contains(change.path);
    if (change.ignored_with.empty() || !paths.empty()) {
      items.push_back({.name = change.name, .changes = {&change}, .is_in_commits = is_in_commits});
      continue;
    }
    const auto [place, is_new] = summaries.emplace(change.ignored_with, items.size());
    if (is_new) items.push_back({.name = change.ignored_with, .is_summary = true});
    items[place->second].changes.push_back(&change);
    items[place->second].is_in_commits |= is_in_commits;
  }
  return items;
}

Result<Strings> paths_with_other_versions(const Review& review, const Strings& paths) {
  PathSet found;
  TRY(for_each_other_version(review, paths, PatchStyle::kEscaped,
                             [&](const std::string& path, const auto&) -> Result<> {
                               found.insert(path);
                               return {};
                             }));
  return Strings(found.begin(), found.end());
}

Result<> write_patch(const Review& review, const Strings& paths, PatchStyle style,
                     const TextSink& sink) {
  TRY(write_comments(closing_lines(review, paths), style, sink));
  TRY(for_each_other_version(review, paths, style,
                             [&](const auto&, const std::string& text) { return sink(text); }));
  const std::vector<ReviewItem> items = review_items(review, paths);
  for (const ReviewItem& item : items) {
    if (item.is_summary) TRY(sink(TRY(item.patch(style))));
  }
  // `git apply` takes a deletion and an addition in every case, and a rename only in most.
  std::map<std::string, const Change*> renames;
  for (const ReviewItem& item : items) {
    const Change& change = *item.changes[0];
    if (style != PatchStyle::kExact && !change.renamed_to.empty() &&
        is_selected(paths, change.renamed_to))
      renames.emplace(change.renamed_to, &change);
  }
  // A held file is shown whole, since all of it is to be trusted and not only what has changed.
  for (const ReviewItem& item : items) {
    if (!item.hold().empty()) renames.erase(item.changes[0]->name);
  }
  for (const ReviewItem& item : items) {
    const Change& change = *item.changes[0];
    if (item.is_summary || renames.contains(change.renamed_to)) continue;
    TRY(sink(TRY(renames.contains(change.name) ? format_rename(*renames[change.name], change, style)
                                               : item.patch(style))));
  }
  return {};
}

Result<> write_statistics(const Review& review, const Strings& paths, const TextSink& sink) {
  const std::vector<ReviewItem> items = review_items(review, paths);
  size_t width = 0;
  size_t count = 0;
  for (const ReviewItem& item : items) {
    if (!item.is_summary) width = std::max(width, std::min<size_t>(item.name.size(), 48));
    count += item.changes.size();
  }
  Strings notes;
  for (const ReviewItem& item : items) {
    if (item.is_summary) {
      std::ranges::move(summary_lines(item), std::back_inserter(notes));
    } else {
      TRY(sink(TRY(statistics_line(*item.changes[0], width))));
    }
  }
  std::ranges::move(closing_lines(review, paths), std::back_inserter(notes));
  for (const std::string& path : TRY(paths_with_other_versions(review, paths))) {
    notes.push_back(concat(path, ": commits have another version; to read it: redoubt diff -- ",
                           shell_word(path)));
  }
  for (const std::string& line : notes) TRY(sink(printable(line) + "\n"));
  TRY(sink(counted(count, "file") + " changed\n"));
  // A digest is for an apply, and only a project's changes can be applied.
  if (review.project == nullptr && !review.changes.empty()) return {};
  return sink(concat("digest ", digest_of(review, paths), "\n"));
}

std::string review_json(const Review& review, const Strings& paths) {
  Strings entries;
  for (const ReviewItem& item : review_items(review, paths)) entries.push_back(item.json().str());
  return json_array(entries) + "\n";
}

}  // namespace redoubt::workspace
