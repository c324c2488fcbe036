#include "workspace/worker/history/undo.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <ranges>

#include "base/path.h"
#include "workspace/worker/apply/host_writer.h"
#include "workspace/worker/history/rewind_baseline.h"
#include "workspace/worker/merge/file_merger.h"

namespace redoubt::workspace {
namespace {

// In the apply's directory: the sandbox's files, where there is no sandbox to give them back to.
constexpr const char* kTakenBackName = "taken-back";

// A run of steps at one path, between which the user did not touch it.
struct Stretch {
  Version original;
  Strings written;  // fingerprints, the latest last

  // A new directory is made writable first, so its mode says nothing.
  bool has_written(const std::string& fingerprint) const {
    return std::ranges::any_of(written, [&](const std::string& one) {
      return one == fingerprint ||
             (one.starts_with("directory") && fingerprint.starts_with("directory"));
    });
  }
};

// All the steps at one path: a change of type takes two, and a repeated apply more.
struct PathHistory {
  const Directory* host = nullptr;
  HostWriter* writer = nullptr;
  std::string path;
  bool was_conflict = false;
  std::vector<Stretch> earlier;
  Stretch last;
  bool is_settled = false;  // nothing more is to be done to it
};

// One step for each ref, where a repeated apply has noted several.
std::vector<GitStep> merged(const std::vector<GitStep>& steps) {
  std::vector<GitStep> all;
  for (const GitStep& step : steps) {
    if (step.is_redoubts_own()) continue;
    const auto earlier = std::ranges::find_if(all, [&](const GitStep& one) {
      return one.directory == step.directory && one.name == step.name;
    });
    if (earlier == all.end()) {
      all.push_back(step);
    } else {
      earlier->to = step.to;
    }
  }
  return all;
}

// Going back to the first step would drop what the user committed between two of them.
Result<> check_unbroken(const std::vector<GitStep>& steps) {
  std::map<std::string, PathSet> positions;
  for (const GitStep& step : steps) {
    if (step.name == "index" || step.is_redoubts_own()) continue;
    PathSet& seen = positions[step.directory + step.name];
    if (!seen.empty() && !seen.contains(step.from)) {
      return fail(
          concat("nothing was taken back: you moved ", step.name, " between the sandbox's commits"),
          "use git revert, or git rebase -i, on the sandbox's commits");
    }
    seen.insert({step.from, step.to});
  }
  return {};
}

class Undoer {
 public:
  Undoer(const UndoContext& context, UndoLog::Contents log)
      : context_(context), log_(std::move(log)) {
    for (GitStep& step : log_.git) step.directory = where_now(step.directory);
    report_.id = context.record.id;
  }

  Result<ApplyReport> run() {
    TRY(check_unbroken(log_.git));
    log_.git = merged(log_.git);
    TRY(check_refs());
    for (const FileStep& step : log_.files) TRY(add_to_history(step));
    Announcement what;
    for (const auto& [name, history] : histories_) what.files.push_back({history.path});
    TRY(context_.announce(what));

    for (auto& [name, history] : histories_) TRY(take_stock(history));
    // First, so that a sandbox is never left to count as spent while it has the only copy.
    if (!context_.layers.empty()) TRY(rewind_baseline(context_.layers, log_, restored_files()));
    for (const GitStep& step : std::views::reverse(log_.git)) {
      if (auto undone = undo(step); !undone)
        report_.conflicts.push_back({step.name, undone.error().message});
    }
    // In the order of an apply.
    for (auto& [name, history] : std::views::reverse(histories_)) attempt(history, &Undoer::clear);
    for (auto& [name, history] : histories_) {
      attempt(history, &Undoer::restore);
      if (drafts_.size() >= kDraftsInABatch) TRY(install_drafts());
    }
    TRY(install_drafts());
    for (auto& [name, history] : std::views::reverse(histories_))
      attempt(history, &Undoer::conclude);
    for (auto& [path, host] : hosts_) TRY(host.writer->flush());
    if (log_.directory.has(kTakenBackName))
      report_.notes.push_back("the sandbox's versions are in " +
                              log_.directory.path_of(kTakenBackName));
    return std::move(report_);
  }

 private:
  struct Host {
    Directory directory;
    std::optional<HostWriter> writer;
  };
  struct Pending {
    PathHistory* history;
    HostWriter::Draft draft;
    Entry expected;
  };

  std::string where_now(const std::string& path) const {
    const std::string& then = context_.record.project;
    return is_within(path, then) ? join_path(context_.project, relative_path(path, then)) : path;
  }

  Result<> add_to_history(const FileStep& step) {
    Host& host = hosts_[step.tree];
    if (!host.writer) {
      host.directory = TRY(Directory::open(where_now(step.tree)));
      host.writer.emplace(host.directory, log_.files.size());
    }
    PathHistory& history = histories_[join_path(step.tree, step.path)];
    if (!step.continues) {
      const Version before =
          step.backup.empty()
              ? Version{.entry = {.type = step.type_before, .mode = step.mode_before}}
              : TRY(Version::in(log_.directory, step.backup));
      // The log may have reached the disk without it, and then the step was never taken.
      if (!step.backup.empty() && !before.exists()) {
        if (history.host == nullptr) histories_.erase(join_path(step.tree, step.path));
        return {};
      }
      if (!history.last.has_written(TRY(before.fingerprint()))) {
        if (history.host != nullptr && !same_version(before, history.last.original))
          history.earlier.push_back(history.last);
        history.last = {.original = before};
        history.was_conflict = step.was_conflict;
      }
    }
    history.host = &host.directory;
    history.writer = &*host.writer;
    history.path = step.path;
    history.last.written.push_back(step.fingerprint_after);
    return {};
  }

  // Takes a live run's edits out of a file that the user has edited too, as `git revert` would.
  std::optional<Version> revert_by_merging(const PathHistory& history, const Version& now) const {
    if (context_.layers.empty() || !now.is_file()) return std::nullopt;
    FileMerger merger(*context_.layers[0], context_.git);
    std::vector<Stretch> stretches = history.earlier;
    stretches.push_back(history.last);
    auto text = now.read(kMaxMergeSize);
    for (const Stretch& stretch : std::views::reverse(stretches)) {
      const auto written =
          log_.directory.read(UndoLog::written_name(history.path + stretch.written.back()));
      const auto original = stretch.original.read(kMaxMergeSize);
      if (!text || !written || !original || !stretch.original.is_file()) return std::nullopt;
      const auto result = merger.merge({{*written, *text, *original}});
      if (!result || !(*result)[0].is_clean) return std::nullopt;
      text = (*result)[0].text;
    }
    const auto file = context_.layers[0]->keep_in_scratch(*text, stretches[0].original.entry.mode);
    return file ? std::optional(*file) : std::nullopt;
  }

  Result<> take_stock(PathHistory& history) {
    const Version now = TRY(Version::in(*history.host, history.path));
    const std::string fingerprint = TRY(now.fingerprint());
    const Version& original = history.last.original;
    const bool is_live = !context_.record.live_run.empty();
    const bool needs_merging = is_live && !history.earlier.empty();
    if (same_version(now, original) && !needs_merging) return {};
    // An interrupted undo leaves a restored directory writable.
    const bool is_as_left =
        history.last.has_written(fingerprint) || (original.is_directory() && now.is_directory());
    if (is_as_left && !needs_merging) return keep_if_last_copy(history, now);
    if (const auto reverted = is_live ? revert_by_merging(history, now) : std::nullopt) {
      history.last = {.original = *reverted, .written = {fingerprint}};
      return {};
    }
    history.is_settled = true;
    const Version& first = history.earlier.empty() ? original : history.earlier[0].original;
    report_.conflicts.push_back(
        {history.path,
         "changed since the apply" +
             (first.has_content() ? "; the earlier one is " + first.location() : "")});
    return {};
  }

  Result<> keep_if_last_copy(const PathHistory& history, const Version& now) const {
    if (!context_.layers.empty() || !(now.is_file() || now.is_link())) return {};
    const std::string place = join_path(kTakenBackName, history.path);
    TRY(log_.directory.make_subdirectory(parent_path(place)));
    TRY(log_.directory.remove(place));
    has_unflushed_copies_ = true;
    return copy_entry(*history.host, history.path, now.entry, log_.directory, place);
  }

  std::vector<RestoredFile> restored_files() const {
    std::vector<RestoredFile> files;
    files.reserve(histories_.size());
    for (const auto& [name, history] : histories_) {
      files.push_back({.is_in_project = history.host->path() == context_.project,
                       .path = history.path,
                       .stays = history.is_settled,
                       .was_conflict = history.was_conflict,
                       .is_merged = history.last.original.has_content() &&
                                    history.last.original.tree != &log_.directory,
                       .original = history.last.original,
                       .written = history.last.written.back()});
    }
    return files;
  }

  void note_failure(PathHistory& history, const Result<>& step) {
    if (step) return;
    history.is_settled = true;
    report_.failures.push_back({history.path, step.error().message});
  }

  void attempt(PathHistory& history, Result<> (Undoer::*step)(PathHistory&, const Version&)) {
    if (history.is_settled) return;
    if (std::exchange(has_unflushed_copies_, false)) syncfs(log_.directory.fd());
    note_failure(history,
                 Version::in(*history.host, history.path).and_then([&](const Version& now) {
                   return (this->*step)(history, now);
                 }));
  }

  // Whether the host's entry still has to go. The user may be at work even now.
  static Result<bool> is_as_applied(const PathHistory& history, const Version& now) {
    if (same_version(now, history.last.original)) return false;
    if (!now.exists() || history.last.has_written(TRY(now.fingerprint()))) return true;
    return fail("it has just been changed on the host");
  }

  // Reading an unreadable file moves its change time.
  static Result<Entry> after_reading(const PathHistory& history, const Version& now) {
    return (now.entry.mode & S_IRUSR) == 0 ? examine(*history.host, history.path) : now.entry;
  }

  void count(const PathHistory& history) {
    ++report_.files;
    report_.restored.push_back(history.path);
  }

  Result<> clear(PathHistory& history, const Version& now) {
    const Version& original = history.last.original;
    if (!now.exists() || (original.exists() && original.is_directory() == now.is_directory()))
      return {};
    TRY(is_as_applied(history, now));
    auto removed = history.writer->remove(history.path, TRY(after_reading(history, now)));
    if (removed && !now.is_directory()) count(history);
    // A new directory stays for what the user has put into it.
    return !removed && removed.error().errno_value == ENOTEMPTY && !original.exists() ? Result<>()
                                                                                      : removed;
  }

  Result<> restore(PathHistory& history, const Version& now) {
    const Version& original = history.last.original;
    if (original.is_directory() && !now.exists())
      return history.writer->make_directory(history.path, original.entry.mode);
    if (original.is_directory() || !original.exists() || !TRY(is_as_applied(history, now)))
      return {};
    const Entry expected = TRY(after_reading(history, now));
    drafts_.push_back(
        {&history,
         TRY(history.writer->write_draft(history.path, original, TRY(original.fingerprint()))),
         expected});
    return {};
  }

  Result<> install_drafts() {
    for (auto& [path, host] : hosts_) TRY(host.writer->flush_drafts());
    for (; !drafts_.empty(); drafts_.pop_front()) {
      auto& [history, draft, expected] = drafts_.front();
      note_failure(*history, history->writer->install(std::move(draft), expected));
      if (!history->is_settled) count(*history);
    }
    return {};
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): the steps share one type
  Result<> conclude(PathHistory& history, const Version& /*now*/) {
    const Version& original = history.last.original;
    return original.is_directory()
               ? history.writer->set_directory_mode(history.path, original.entry.mode)
               : Result<>();
  }

  // Taking back the files of commits that the user has built on would leave a muddle.
  Result<> check_refs() const {
    for (const GitStep& step : log_.git) {
      const std::string now = TRY(position_of(step, context_.git));
      // An apply may have been cut short with the index ahead of HEAD.
      const auto led_there = [&](const GitStep& one) {
        return step.name == "index" && one.to == now;
      };
      if (now != step.to && now != step.from && std::ranges::none_of(log_.git, led_there)) {
        return fail(concat("nothing was taken back: ", step.name == "index" ? "HEAD" : step.name,
                           " has moved since the apply"),
                    "move it back first, or use git revert");
      }
      if (now != step.from && is_checked_out_since(step)) {
        return fail(
            concat("nothing was taken back: ", step.name, " has been checked out since the apply"),
            "switch to another branch first");
      }
    }
    return {};
  }

  // Moving it would then leave its files behind as uncommitted changes.
  bool is_checked_out_since(const GitStep& step) const {
    if (!step.name.starts_with("refs/heads/")) return false;
    const std::string head = read_host_head(step.directory, context_.git).value_or("");
    return branch_in(head) == step.name && std::ranges::none_of(log_.git, [&](const GitStep& one) {
             return one.directory == step.directory && (one.name == "index" || one.name == "HEAD");
           });
  }

  // The commits stay reachable, as the host may have the only copy.
  Result<> undo(const GitStep& step) {
    const bool is_index = step.name == "index";
    if (!is_index && TRY(position_of(step, context_.git)) == step.from) return {};
    if (!is_index && is_object_id(step.to)) {
      const std::string place = waiting_ref(context_.record.sandbox, step.name);
      TRY(context_.git.run(step.directory,
                           {"--git-dir=.", "update-ref", "--create-reflog", place, step.to}));
      report_.notes.push_back(concat("the commits of ", step.name, " are kept as ", place));
    }
    return perform({step.directory, step.name, step.to, step.from}, context_.git);
  }

  const UndoContext& context_;
  UndoLog::Contents log_;
  std::map<std::string, Host> hosts_;
  std::map<std::string, PathHistory> histories_;  // parents before their children
  std::deque<Pending> drafts_;
  mutable bool has_unflushed_copies_ = false;
  ApplyReport report_;
};

}  // namespace

Result<ApplyReport> undo_apply(const UndoContext& context) {
  using enum ApplyRecord::Status;
  const std::string& id = context.record.id;
  if (TRY(context.history.find(id)).status == kUndone)
    return fail(concat("the apply ", id, " has been taken back already"),
                "see redoubt undo --list");
  ApplyReport report = TRY(Undoer(context, TRY(UndoLog::read(context.history, id))).run());
  if (report.failures.empty())
    TRY(context.history.set_status(id, report.is_complete() ? kUndone : kPartlyUndone));
  return report;
}

Result<ApplySummary> summarise_apply(const History& history, const ApplyRecord& record) {
  const UndoLog::Contents log = TRY(UndoLog::read(history, record.id));
  PathSet files;
  for (const FileStep& step : log.files) {
    const bool has_file =
        step.type_before == Entry::Type::kFile || step.type_before == Entry::Type::kLink ||
        step.fingerprint_after.starts_with("file") || step.fingerprint_after.starts_with("link");
    if (has_file)
      files.insert(step.tree == record.project ? step.path : join_path(step.tree, step.path));
  }
  ApplySummary summary{.files = {files.begin(), files.end()}};
  for (const GitStep& step : merged(log.git)) {
    if (step.name != "index") summary.refs.push_back(step.name);
  }
  return summary;
}

}  // namespace redoubt::workspace
