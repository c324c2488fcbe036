#include "workspace/worker/history/undo_log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/path.h"
#include "workspace/worker/apply/host_writer.h"

namespace redoubt::workspace {

bool UndoLog::is_resumed() const {
  const auto last = history_.find(History::last_of(store_));
  if (!last || last->live_run != record_.live_run) return false;
  using enum ApplyRecord::Status;
  return last->status == kInterrupted || (last->status == kApplied && !last->live_run.empty());
}

Result<> UndoLog::begin() {
  if (file_) return {};
  previous_id_ = History::last_of(store_);
  is_new_ = previous_id_.empty() || !is_resumed();
  if (is_new_) {
    directory_ = TRY(history_.create(record_));
    TRY(History::set_last_of(store_, record_.id));
  } else {
    record_.id = previous_id_;
    Contents earlier = TRY(read(history_, record_.id));
    for (const FileStep& step : earlier.files)
      written_[join_path(step.tree, step.path)] = step.fingerprint_after;
    directory_ = std::move(earlier.directory);
  }
  file_ = TRY(directory_.open_file(History::kStepsName, O_WRONLY | O_APPEND));
  return {};
}

// The line feed comes first, so a line that a crash tore does not spoil the next.
Result<> UndoLog::append(const JsonObject& step) const {
  return located(write_all(file_.get(), "\n" + step.str()),
                 directory_.path_of(History::kStepsName));
}

Result<std::string> UndoLog::back_up(const Version& version, std::string name) {
  if (!version.has_content() || !(version.is_file() || version.is_link())) return std::string();
  if (name.empty()) name = to_hex(random_bytes(8));
  if (directory_.has(name)) return name;
  auto copied = copy_entry(*version.tree, version.path, version.entry, directory_, name);
  if (!copied) ignore_failure(directory_.remove(name));
  TRY(std::move(copied));
  if (version.is_file()) unflushed_.push_back(name);
  return name;
}

std::string UndoLog::written_name(const std::string& fingerprint) {
  return "written-" + sha256_hex(fingerprint).substr(0, 32);
}

Result<> UndoLog::note(const Change& change, const Version& before, const Version& after) {
  TRY(begin());
  const std::string tree = change.layer->host().path();
  const std::string fingerprint = TRY(after.fingerprint());
  const bool is_live = !record_.live_run.empty();
  std::string& written = written_[join_path(tree, change.path)];
  const bool continues = is_live && before.is_file() && before.fingerprint() == written;
  JsonObject step;
  step.text("tree", tree)
      .text("path", change.path)
      .number("type", static_cast<int>(before.entry.type));
  step.number("mode", before.entry.mode).text("backup", continues ? "" : TRY(back_up(before, "")));
  step.text("after", fingerprint).flag("conflict", !change.conflict.empty());
  if (continues) step.flag("continues", true);
  if (continues) TRY(directory_.remove(written_name(change.path + written)));
  if (is_live && after.is_file() && after.entry.size <= kMaxMergeSize &&
      change.ignored_with.empty())
    TRY(back_up(after, written_name(change.path + fingerprint)));
  written = fingerprint;
  return append(step);
}

Result<> UndoLog::note(const GitStep& step) {
  TRY(begin());
  JsonObject line;
  line.text("git", step.directory).text("name", step.name);
  return append(line.text("from", step.from).text("to", step.to));
}

Result<> UndoLog::note(BaseStep step, const Version* keeps) {
  TRY(begin());
  if (keeps != nullptr) step.backup = TRY(back_up(*keeps, ""));
  JsonObject line;
  line.text(step.is_ref ? "base_ref" : "base", step.name).flag("outside", step.is_git_directory);
  if (step.is_ref) line.text("in", step.git_directory);
  return append(line.text("from", step.before).text("to", step.after).text("backup", step.backup));
}

Result<> UndoLog::flush() {
  if (!file_) return {};
  const Strings backups = std::exchange(unflushed_, {});
  const std::string failure = "cannot write to disk: " + directory_.path();
  if (backups.size() > kMostFlushedSingly) return check(syncfs(file_.get()), failure);
  for (const std::string& name : backups) {
    // It has been replaced by a later version.
    if (directory_.has(name)) TRY(check(fsync(TRY(open_content(directory_, name)).get()), failure));
  }
  if (!backups.empty() || is_new_) TRY(directory_.flush());
  return check(fsync(file_.get()), failure);
}

Result<std::string> UndoLog::finish(bool took_a_step) {
  if (!file_ && History::last_of(store_).empty()) return std::string();
  if (!file_ && !is_resumed()) return std::string();
  if (file_ && is_new_ && !took_a_step) {
    TRY(History::set_last_of(store_, previous_id_));
    TRY(history_.remove(record_.id));
    return std::string();
  }
  std::string id = History::last_of(store_);
  TRY(history_.set_status(id, ApplyRecord::Status::kApplied));
  return id;
}

Result<UndoLog::Contents> UndoLog::read(const History& history, const std::string& id) {
  Contents contents{.directory = TRY(history.open(id))};
  for (const std::string& line :
       split(TRY(contents.directory.read(History::kStepsName, SIZE_MAX)), '\n')) {
    const JsonValue step = JsonValue::parse(line).value_or(JsonValue());
    const bool is_ref = !step["base_ref"].text().empty();
    if (!step["git"].text().empty()) {
      contents.git.push_back(
          {step["git"].text(), step["name"].text(), step["from"].text(), step["to"].text()});
    } else if (is_ref || !step["base"].text().empty()) {
      contents.bases.push_back({step["outside"].flag(), step["in"].text(), is_ref,
                                step[is_ref ? "base_ref" : "base"].text(), step["from"].text(),
                                step["to"].text(), step["backup"].text()});
    } else if (!step["path"].text().empty()) {
      contents.files.push_back({.tree = step["tree"].text(),
                                .path = step["path"].text(),
                                .type_before = static_cast<Entry::Type>(step["type"].number()),
                                .mode_before = static_cast<mode_t>(step["mode"].number()),
                                .backup = step["backup"].text(),
                                .fingerprint_after = step["after"].text(),
                                .was_conflict = step["conflict"].flag(),
                                .continues = step["continues"].flag()});
    }
  }
  return contents;
}

}  // namespace redoubt::workspace
