#include "store/state.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/crypto.h"
#include "base/path.h"
#include "confine/owner_access.h"
#include "journal/writer.h"

namespace redoubt::store {
namespace {

constexpr std::string_view kStateFix = "set REDOUBT_HOME to a writable directory of your own";

std::string latest_link(const std::string& directory) {
  return "latest/" + sha256_hex(directory);
}

Result<Directory> open_privately(const std::string& path) {
  if (!is_directory(path)) TRY(make_directories(path, 0700));
  Directory directory = TRY(Directory::open(TRY(real_path(path))));
  const FileStatus status = TRY(file_status(directory.fd()));
  if (status.st_uid != geteuid()) return fail(path + " belongs to another user");
  if ((status.st_mode & 077) != 0) {
    TRY(check(fchmod(directory.fd(), 0700), "cannot make ", path, " private"));
  }
  return directory;
}

}  // namespace

Result<State> State::open(const Host& host) {
  State state;
  state.directory_ = TRY(or_fix(open_privately(host.state_path()), kStateFix));
  return state;
}

// Held while a sandbox has a directory and no record yet, and while a name changes hands.
Result<Directory> State::lock_sandboxes() const {
  Directory sandboxes = TRY(or_fix(directory_.make_subdirectory("sandboxes"), kStateFix));
  TRY(check(TEMP_FAILURE_RETRY(flock(sandboxes.fd(), LOCK_EX)), "cannot lock ", sandboxes.path()));
  return sandboxes;
}

Result<> State::point(const std::string& link, const std::string& id) const {
  const Directory links = TRY(directory_.make_subdirectory(parent_path(link)));
  const std::string draft = "." + id;
  TRY(links.remove(draft));
  TRY(links.make_link(draft, id));
  return links.move(draft, links, base_name(link));
}

Result<StoredSandbox> State::create(SandboxRecord record) const {
  const Directory sandboxes = TRY(lock_sandboxes());
  if (!record.name.empty() && TRY(find(record.name))) {
    return fail(concat("the sandbox ", record.name, " has just been created by another run"),
                "choose another name");
  }
  while (record.id.empty() || !id_of(record.id).empty()) record.id = to_hex(random_bytes(6));
  if (record.name.empty()) record.name = record.id;

  Directory directory = TRY(or_fix(sandboxes.make_subdirectory(record.id), kStateFix));
  const auto filled = [&]() -> Result<> {
    TRY(check(flock(directory.fd(), LOCK_EX), "cannot lock ", directory.path()));
    TRY(directory.create(StoredSandbox::kRecordName, record.to_json()));
    return record.is_named() ? point("names/" + record.name, record.id) : Result<>();
  }();
  if (!filled) ignore_failure(sandboxes.remove(record.id));
  TRY(or_fix(filled, kStateFix));
  return StoredSandbox(std::move(directory), std::move(record));
}

Result<> State::note_latest(const SandboxRecord& record) const {
  if (!record.project.empty()) TRY(point(latest_link(record.project), record.id));
  if (!record.project.empty() && is_within(record.started_in, record.project)) return {};
  return point(latest_link(record.started_in), record.id);
}

std::string State::id_of(const std::string& name) const {
  if (!check_sandbox_name(name)) return {};
  if (directory_.has("sandboxes/" + name) || directory_.has(journal::journal_path(name)))
    return name;
  return directory_.link_target("names/" + name).value_or("");
}

std::string State::latest_id(const std::string& directory) const {
  if (auto id = directory_.link_target(latest_link(directory))) return std::move(*id);
  return directory == "/" ? std::string() : latest_id(parent_path(directory));
}

Result<std::optional<StoredSandbox>> State::find(const std::string& name) const {
  const std::string id = id_of(name);
  if (id.empty()) return std::nullopt;
  auto sandbox = StoredSandbox::open(directory_, id);
  if (!sandbox && sandbox.error().is_not_found()) return std::nullopt;
  return TRY(std::move(sandbox));
}

Result<State::Listing> State::list() const {
  Listing listing;
  const Directory sandboxes = TRY(lock_sandboxes());
  for (const DirectoryEntry& entry : TRY(sandboxes.entries())) {
    if (entry.name.starts_with(StoredSandbox::kRemovedPrefix)) continue;
    const auto sandbox = StoredSandbox::open(directory_, entry.name);
    if (sandbox) {
      listing.records.push_back(sandbox->record());
    } else if (!sandbox.error().is_not_found()) {
      listing.unreadable.push_back(sandbox.error());
      listing.unreadable_ids.push_back(entry.name);
    }
  }
  std::ranges::sort(listing.records, std::greater(), &SandboxRecord::started_ns);
  return listing;
}

Result<size_t> State::remove_remains() const {
  const Directory sandboxes = TRY(lock_sandboxes());
  size_t removed = 0;
  for (const DirectoryEntry& entry : TRY(sandboxes.entries())) {
    const auto directory = sandboxes.subdirectory(entry.name);
    if (!directory || flock(directory->fd(), LOCK_EX | LOCK_NB) < 0) continue;
    const auto sandbox = StoredSandbox::open(directory_, entry.name);
    if (!entry.name.starts_with(StoredSandbox::kRemovedPrefix) &&
        (sandbox || !sandbox.error().is_not_found()))
      continue;
    TRY(confine::remove_as_any_owner(sandboxes, entry.name));
    ++removed;
  }
  return removed;
}

Result<> State::remove_dead_links() const {
  const Directory sandboxes = TRY(lock_sandboxes());
  for (const char* folder : {"names", "latest"}) {
    if (!directory_.has(folder)) continue;
    const Directory links = TRY(directory_.subdirectory(folder));
    const auto is_dead = [&](const std::string& link, bool is_draft) {
      const auto id = links.link_target(link);
      return id && !sandboxes.has(*id) && (is_draft || !directory_.has(journal::journal_path(*id)));
    };
    for (const DirectoryEntry& entry : TRY(links.entries())) {
      const bool is_draft = entry.name.starts_with('.');
      // A run may point it elsewhere at any moment, so it is looked at again once it is aside.
      if (!is_dead(entry.name, is_draft) || !links.move(entry.name, links, ".aside")) continue;
      if (!is_dead(".aside", is_draft))
        ignore_failure(links.move(".aside", links, entry.name, RENAME_NOREPLACE));
      TRY(links.remove(".aside"));
    }
  }
  return {};
}

}  // namespace redoubt::store
