#pragma once

#include <string>
#include <vector>

#include "base/directory.h"
#include "base/json.h"

namespace redoubt::workspace {

// In the state directory.
constexpr const char* kHistoryName = "history";

// One apply in the history. An apply that was interrupted and the one that finishes it are one, and
// so are all those of one live run.
struct ApplyRecord {
  enum class Status : uint8_t { kInterrupted, kApplied, kPartlyUndone, kUndone };

  std::string id;
  std::string project;
  std::string project_identity;
  std::string sandbox_id;
  std::string sandbox;   // its name
  std::string live_run;  // empty unless the sandbox was live
  int64_t time_ns = 0;   // of its last step
  Status status = Status::kInterrupted;

  JsonObject header() const;
};

// What stays the same when a directory is renamed or moved within its filesystem.
std::string identity_of(const std::string& directory);

// The applies that can be taken back, in all projects. Each is a directory with an undo log, and
// the files that the apply replaced.
class History {
 public:
  static constexpr const char* kStepsName = "steps.jsonl";

  explicit History(const Directory& state) : state_(state) {}

  struct Listing {
    std::vector<ApplyRecord> records;  // the latest first
    std::vector<Error> unreadable;
  };
  Listing list() const;
  Result<ApplyRecord> find(const std::string& id) const;
  Result<Directory> open(const std::string& id) const;
  // Gives the record its id. It is on the disk when this returns.
  Result<Directory> create(ApplyRecord& record) const;
  Result<> set_status(const std::string& id, ApplyRecord::Status status) const;
  Result<> remove(const std::string& id) const;

  // A sandbox's store has a link to its latest apply.
  static std::string last_of(const Directory& store);
  static Result<> set_last_of(const Directory& store, const std::string& id);

  // Makes an entry of the undo log that release 0.1 kept in a sandbox's store, if there is one.
  Result<> take_in_old_log(const Directory& store, ApplyRecord record) const;

  // These two make what a confined worker could not. The second gives the lock's path.
  Result<Directory> make_directory() const;
  Result<std::string> make_lock_file() const;
  // Applies and undos in one project take turns. The lock lasts as long as the descriptor.
  Result<Fd> lock_project(const std::string& project) const;

 private:
  const Directory& state_;
};

}  // namespace redoubt::workspace
