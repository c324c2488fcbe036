#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/host.h"
#include "store/stored_sandbox.h"

namespace redoubt::store {

// All that redoubt keeps for one user. Beside the journals, keys and trust records, it has
//   sandboxes/ID/   a StoredSandbox
//   names/NAME      a link to the id that last had that name
//   latest/HASH     a link to the id that last ran in the directory with that hash
// The links outlive their sandboxes, so that journals can still be found.
class State {
 public:
  // Creates it where it is missing.
  static Result<State> open(const Host& host);

  const Directory& directory() const { return directory_; }

  // Gives the record an id, and a name where it has none. The sandbox comes locked.
  Result<StoredSandbox> create(SandboxRecord record) const;
  Result<> note_latest(const SandboxRecord& record) const;

  // The id that a name or id stands for, whether or not its sandbox is still kept; or nothing.
  std::string id_of(const std::string& name) const;
  // Of the last run that started in this directory, or in a project around it.
  std::string latest_id(const std::string& directory) const;
  // Nothing where that sandbox is no longer kept.
  Result<std::optional<StoredSandbox>> find(const std::string& name) const;

  struct Listing {
    std::vector<SandboxRecord> records;  // the latest first
    std::vector<Error> unreadable;
    Strings unreadable_ids;  // in the same order
  };
  Result<Listing> list() const;
  // Removes what interrupted removals have left, and gives how many there were.
  Result<size_t> remove_remains() const;
  // Those that lead to neither a sandbox nor a journal.
  Result<> remove_dead_links() const;

 private:
  Result<Directory> lock_sandboxes() const;
  Result<> point(const std::string& link, const std::string& id) const;

  Directory directory_;
};

}  // namespace redoubt::store
