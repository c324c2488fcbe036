#pragma once

#include <map>
#include <string>
#include <vector>

#include "workspace/history.h"
#include "workspace/worker/changes.h"
#include "workspace/worker/git/steps.h"

namespace redoubt::workspace {

// What one step of an apply replaced.
struct FileStep {
  std::string tree;  // the host's directory that the path is in
  std::string path;
  Entry::Type type_before = Entry::Type::kAbsent;
  mode_t mode_before = 0;
  std::string backup;  // of a file or link, its name in the log's directory
  std::string fingerprint_after;
  bool was_conflict = false;
  bool continues = false;  // it replaced what an earlier step wrote, and so has no backup
};

// How an apply moved the sandbox's baseline, at a path or a ref.
struct BaseStep {
  bool is_git_directory = false;  // which layer
  std::string git_directory;      // of a ref
  bool is_ref = false;
  std::string name;
  std::string before;  // fingerprints, or the ref's values
  std::string after;
  std::string backup;  // of the earlier base, where the host did not have that
};

// The way back from one apply. Each step is written down, and flushed, before it is taken.
class UndoLog {
 public:
  // It goes on with the sandbox's last entry if that was interrupted, or is of the same live run.
  // Otherwise the entry is made when the first step is noted.
  UndoLog(const History& history, const Directory& store, ApplyRecord record)
      : history_(history), store_(store), record_(std::move(record)) {}

  Result<> note(const Change& change, const Version& before, const Version& after);
  Result<> note(const GitStep& step);
  Result<> note(BaseStep step, const Version* keeps = nullptr);
  Result<> flush();
  bool is_open() const { return static_cast<bool>(file_); }
  // Whether it has steps of an apply that this one finishes.
  bool is_resumed() const;
  // Gives the entry's id. An apply in which every step failed leaves none.
  Result<std::string> finish(bool took_a_step);

  struct Contents {
    Directory directory;
    std::vector<FileStep> files;
    std::vector<GitStep> git;
    std::vector<BaseStep> bases;
  };
  static Result<Contents> read(const History& history, const std::string& id);
  // A live run keeps what it last wrote to each file, so that an undo can merge its way back past
  // the user's own edits.
  static std::string written_name(const std::string& fingerprint);

 private:
  Result<> begin();
  Result<std::string> back_up(const Version& version, std::string name);
  Result<> append(const JsonObject& step) const;

  const History& history_;
  const Directory& store_;
  ApplyRecord record_;
  std::string previous_id_;
  bool is_new_ = false;
  Directory directory_;
  Fd file_;
  Strings unflushed_;
  std::map<std::string, std::string> written_;  // by absolute path, the last step's fingerprint
};

}  // namespace redoubt::workspace
