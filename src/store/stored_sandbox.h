#pragma once

#include <string>

#include "base/directory.h"
#include "store/sandbox_record.h"
#include "workspace/layer_store.h"

namespace redoubt::store {

// One sandbox's directory in the state. Whoever reads or changes its layers holds its lock; a
// supervisor holds it only while it starts and ends a run.
class StoredSandbox {
 public:
  static constexpr const char* kRecordName = "sandbox.json";
  static constexpr const char* kSpareRecordName = "sandbox.json.spare";
  // While a fork is being filled, in the record's place.
  static constexpr const char* kUnfinishedName = "unfinished";
  // Of its directory's name, once its removal has begun.
  static constexpr std::string_view kRemovedPrefix = ".removed-";
  static constexpr const char* kHomeName = "home";
  static constexpr const char* kSystemName = "system";  // the layer over its image, if it has one
  static constexpr const char* kScratchName =
      "scratch";  // the workspace, where there is no project

  StoredSandbox(Directory directory, SandboxRecord record)
      : directory_(std::move(directory)), record_(std::move(record)) {}
  // Fails with ENOENT where it has been removed.
  static Result<StoredSandbox> open(const Directory& state, const std::string& id);

  const Directory& directory() const { return directory_; }
  const SandboxRecord& record() const { return record_; }
  SandboxRecord& record() { return record_; }
  Result<> save() const;
  // With a spare copy, from which a damaged record can be restored.
  Result<> save_durably() const;

  // Waits for the lock, and then reads the record afresh.
  Result<> lock();
  bool try_lock();
  void unlock() const;

  workspace::WorkspaceSpec workspace_spec() const;
  // The stores of all the layers that sandboxes may have over mirrors.
  static Result<Strings> all_stores(const Directory& state);
  // Release 0.1 kept the last apply's undo log here. The sandbox must be locked to move it.
  bool has_old_undo_log() const;
  Result<> move_old_undo_log(const Directory& state) const;
  // Its journal stays.
  Result<> remove() const;
  // Likewise, for one whose record cannot be read.
  static Result<> remove(const Directory& sandboxes, const std::string& id);

 private:
  Directory directory_;
  SandboxRecord record_;
};

}  // namespace redoubt::store
