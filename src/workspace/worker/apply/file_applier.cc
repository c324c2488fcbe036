#include "workspace/worker/apply/file_applier.h"

#include <deque>
#include <ranges>

#include "workspace/worker/apply/host_writer.h"

namespace redoubt::workspace {
namespace {

bool must_clear(const ChosenFile& file) {
  const Version& host = file.change->host;
  return host.exists() &&
         (!file.content.exists() || host.is_directory() != file.content.is_directory());
}

// The old name of a renamed file may have the only copy of the user's edits until the new one is
// there.
bool is_cleared_last(const ChosenFile& file) {
  const Change& change = *file.change;
  return !change.group.empty() && !change.is_database && !file.content.exists() &&
         !is_within(change.group, change.path);
}

class FileApplier {
 public:
  FileApplier(Choice& choice, UndoLog& log, ApplyReport& report)
      : choice_(choice), log_(log), report_(report) {}

  Result<AppliedFiles> run() {
    // Those that have their backups are applied even where there is no room for the next backup.
    for (const ChosenFile& file : choice_.files) attempt(file, &FileApplier::back_up);
    const bool lacked_space = std::exchange(applied_.is_out_of_space, false);
    TRY(log_.flush());
    for (const ChosenFile& file : choice_.files) {
      if (is_cleared_last(file)) old_names_.insert(file.change->name);
    }
    // What goes, children first; what comes, parents first; then the modes that may close them.
    for (const ChosenFile& file : std::views::reverse(choice_.files)) {
      if (!is_cleared_last(file)) attempt(file, &FileApplier::clear);
    }
    for (const ChosenFile& file : choice_.files) {
      attempt(file, &FileApplier::create);
      if (drafts_.size() >= kDraftsInABatch) TRY(install_drafts());
    }
    TRY(install_drafts());
    TRY(clear_old_names());
    applied_.is_out_of_space = std::exchange(applied_.is_out_of_space, false) || lacked_space;
    for (const ChosenFile& file : std::views::reverse(choice_.files)) {
      if (!stays(file)) note(file, conclude(file));
    }
    for (auto& [layer, writer] : writers_) TRY(writer.flush());
    return std::move(applied_);
  }

 private:
  bool stays(const ChosenFile& file) const { return choice_.staying.contains(file.change->name); }

  HostWriter& writer(const ChosenFile& file) {
    const Layer* layer = file.change->layer;
    return writers_.try_emplace(layer, layer->host(), choice_.files.size()).first->second;
  }

  void note(const ChosenFile& file, const Result<>& step) {
    if (step) return;
    choice_.staying.insert(file.change->name);
    const bool is_full = step.error().errno_value == ENOSPC || step.error().errno_value == EDQUOT;
    applied_.is_out_of_space = applied_.is_out_of_space || is_full;
    report_.failures.push_back(
        {file.change->name,
         step.error().message + (is_full ? "; free some space, and apply again to finish" : "")});
  }

  void attempt(const ChosenFile& file, Result<> (FileApplier::*step)(const ChosenFile&)) {
    if (applied_.is_out_of_space) choice_.staying.insert(file.change->name);
    if (!stays(file)) note(file, (this->*step)(file));
  }

  Result<> back_up(const ChosenFile& file) {
    const Change& change = *file.change;
    if (must_clear(file)) TRY(log_.note(change, change.host, Version()));
    if (!file.content.exists()) return {};
    return log_.note(change, must_clear(file) ? Version() : change.host, file.content);
  }

  // The host's entry as reviewed, but for the change time where we have moved that ourselves: by
  // replacing another hard link to the file, or by opening an unreadable one for its backup.
  Entry expected_on_host(const Change& change) {
    const Entry& before = change.host.entry;
    if (!before.is_file() ||
        (touched_inodes_.insert(before.inode).second && (before.mode & S_IRUSR) != 0))
      return before;
    const Entry now = examine(change.layer->host(), change.path).value_or(Entry());
    const bool is_same = now.inode == before.inode && now.mode == before.mode &&
                         now.size == before.size && now.modified_ns == before.modified_ns;
    return is_same ? now : before;
  }

  Result<> keep_directory(const ChosenFile& file) {
    choice_.staying.insert(file.change->name);
    if (file.content.exists())
      report_conflict(*file.change, "a directory with files that stay is in its place", report_);
    return {};
  }

  Result<> clear(const ChosenFile& file) {
    const Change& change = *file.change;
    if (!must_clear(file)) return {};
    if (!file.content.exists() && has_within(old_names_, change.name)) {
      waiting_directories_.insert(change.name);
      return {};
    }
    if (change.host.is_directory() && has_within(choice_.staying, change.name))
      return keep_directory(file);
    auto removed = writer(file).remove(change.path, expected_on_host(change));
    applied_.took_a_step = applied_.took_a_step || removed;
    if (removed || removed.error().errno_value != ENOTEMPTY) return removed;
    if (file.content.exists()) return keep_directory(file);
    report_.notes.push_back(change.name + " stays: it has files that the sandbox did not delete");
    return {};
  }

  Result<> create(const ChosenFile& file) {
    const Change& change = *file.change;
    if (!file.content.exists()) return {};
    if (file.content.is_directory()) {
      return change.host.is_directory()
                 ? Result<>()
                 : writer(file).make_directory(change.path, file.content.entry.mode);
    }
    drafts_.emplace_back(&file, TRY(writer(file).write_draft(change.path, file.content,
                                                             TRY(file.content.fingerprint()))));
    return {};
  }

  Result<> install_drafts() {
    for (auto& [layer, writer] : writers_) TRY(writer.flush_drafts());
    for (; !drafts_.empty(); drafts_.pop_front()) {
      auto& [file, draft] = drafts_.front();
      const Entry expected = must_clear(*file) ? Entry() : expected_on_host(*file->change);
      note(*file, writer(*file).install(std::move(draft), expected));
    }
    return {};
  }

  // Their directories could not be removed before.
  Result<> clear_old_names() {
    for (const ChosenFile& file : std::views::reverse(choice_.files)) {
      if (is_cleared_last(file) && choice_.staying.contains(file.change->group))
        choice_.staying.insert(file.change->name);
      if (is_cleared_last(file)) TRY(writer(file).flush());
      if (is_cleared_last(file) || waiting_directories_.erase(file.change->name) > 0) {
        old_names_.erase(file.change->name);
        attempt(file, &FileApplier::clear);
      }
    }
    return {};
  }

  Result<> conclude(const ChosenFile& file) {
    const Change& change = *file.change;
    if (file.content.is_directory())
      TRY(writer(file).set_directory_mode(change.path, file.content.entry.mode));
    applied_.done.push_back(&file);
    applied_.took_a_step = true;
    if (file.has_markers) report_.marked.push_back(change.name);
    if (!change.implied) ++report_.files;
    return {};
  }

  Choice& choice_;
  UndoLog& log_;
  ApplyReport& report_;
  std::map<const Layer*, HostWriter> writers_;
  std::deque<std::pair<const ChosenFile*, HostWriter::Draft>> drafts_;
  PathSet old_names_;
  PathSet waiting_directories_;  // those that have one in them
  std::set<uint64_t> touched_inodes_;
  AppliedFiles applied_;
};

}  // namespace

Result<AppliedFiles> apply_files(Choice& choice, UndoLog& log, ApplyReport& report) {
  return FileApplier(choice, log, report).run();
}

}  // namespace redoubt::workspace
