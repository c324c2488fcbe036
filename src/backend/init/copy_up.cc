#include "backend/init/copy_up.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/directory.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

constexpr int kMaxDepth = 256;
// Other processes go on meanwhile, and may add to the directory that is being emptied.
constexpr int kMaxRounds = 64;

Result<> rebuild(const Directory& parent, const std::string& name, int depth);

// Moving a file copies it up. A directory keeps its identity where it is all in the upper layer.
Result<> move_entry(const Directory& from, const std::string& name, const Directory& to,
                    int depth) {
  const auto status = TRY(from.status(name));
  if (!status) return {};
  const bool is_closed = S_ISDIR(status->st_mode) && (status->st_mode & S_IRWXU) != S_IRWXU;
  if (is_closed) TRY(change_mode(from.fd(), name, status->st_mode | S_IRWXU));
  auto moved = from.move(name, to, name);
  if (!moved && moved.error().errno_value == EXDEV) {
    moved = rebuild(from, name, depth + 1).and_then([&] { return from.move(name, to, name); });
  }
  if (is_closed) TRY(change_mode((moved ? to : from).fd(), name, status->st_mode));
  return moved;
}

Result<> move_entries(const Directory& from, const Directory& to, int depth) {
  for (const DirectoryEntry& entry : TRY(from.entries())) {
    auto moved = move_entry(from, entry.name, to, depth);
    if (!moved && !moved.error().is_not_found()) return moved;
  }
  return {};
}

void copy_attributes(const Directory& from, const Directory& to) {
  std::string names(4 * kKiB, '\0');
  names.resize(std::max<ssize_t>(flistxattr(from.fd(), names.data(), names.size()), 0));
  for (const std::string& name : split(names, '\0')) {
    std::string value(64 * kKiB, '\0');
    const ssize_t size = fgetxattr(from.fd(), name.c_str(), value.data(), value.size());
    if (size >= 0) fsetxattr(to.fd(), name.c_str(), value.data(), size, 0);
  }
}

void restore_status(const Directory& directory, const FileStatus& status) {
  const std::array<timespec, 2> times = {status.st_atim, status.st_mtim};
  ignore_failure(fchown(directory.fd(), status.st_uid, status.st_gid));
  fchmod(directory.fd(), status.st_mode);
  futimens(directory.fd(), times.data());
}

// Moves all entries to a new directory, which then takes the place of the empty one. Nothing is
// ever removed, so nothing can be lost.
Result<> rebuild(const Directory& parent, const std::string& name, int depth) {
  if (depth > kMaxDepth) return fail(parent.path_of(name) + " is too deep");
  const auto status = TRY(parent.status(name));
  if (!status || !S_ISDIR(status->st_mode)) return {};
  std::string draft_name = ".redoubt-rename";
  while (parent.has(draft_name)) draft_name += '-';
  TRY(change_mode(parent.fd(), name, status->st_mode | S_IRWXU));
  const Directory original = TRY(parent.subdirectory(name));

  const Result<Directory> draft = parent.make_subdirectory(draft_name);
  auto done = draft.and_then([&](const Directory& made) -> Result<> {
    copy_attributes(original, made);
    Result<> step;
    for (int round = 0; round < kMaxRounds; ++round) {
      TRY(move_entries(original, made, depth));
      step = parent.move(draft_name, parent, name);
      if (step || step.error().errno_value != ENOTEMPTY) break;
    }
    return step;
  });
  if (!done && draft) {
    ignore_failure(move_entries(*draft, original, depth));
    unlinkat(parent.fd(), draft_name.c_str(), AT_REMOVEDIR);
  }
  restore_status(done ? *draft : original, *status);
  return done;
}

}  // namespace

Result<> make_renameable(const std::string& path) {
  return rebuild(TRY(Directory::open(parent_path(path))), base_name(path), 0);
}

}  // namespace redoubt::backend
