#include "store/kept_home/file_placing.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/path.h"

namespace redoubt::store {
namespace {

// At the tree's top, where no pattern can match it. Whoever writes to a tree holds its lock.
constexpr const char* kPlacingDraft = ".redoubt-draft";

Result<> make_parents(const Directory& tree, const std::string& path) {
  if (tree.subdirectory(parent_path(path))) return {};
  std::string directory;
  for (const std::string& name : split(parent_path(path), '/')) {
    directory = join_path(directory, name);
    TRY(tree.make_subdirectory(directory));
    workspace::adopt(tree, directory);
  }
  return {};
}

Result<> fill_draft(int source, const Directory& to, const Placing& placing) {
  constexpr int64_t kSecondNs = 1'000'000'000;
  const Fd copy = TRY(to.open_file(kPlacingDraft, O_WRONLY | O_CREAT | O_EXCL, 0600));
  TRY(located(workspace::copy_file(source, copy.get()), to.path()));
  // A time before 1970 has a negative remainder.
  const int64_t fraction = ((placing.modified_ns % kSecondNs) + kSecondNs) % kSecondNs;
  const timespec time{.tv_sec = (placing.modified_ns - fraction) / kSecondNs, .tv_nsec = fraction};
  const std::array<timespec, 2> times = {time, time};
  TRY(check(fchmod(copy.get(), placing.mode), "cannot set a mode in ", to.path()));
  TRY(check(futimens(copy.get(), times.data()), "cannot set a time in ", to.path()));
  workspace::adopt(to, kPlacingDraft);
  return check(placing.is_durable ? fsync(copy.get()) : 0, "cannot write to ", to.path());
}

}  // namespace

Result<> place_copy(const Directory& from, const std::string& path, const Directory& to,
                    const std::string& to_path, const Placing& placing) {
  const Fd source = TRY(workspace::open_content(from, path));
  TRY(make_parents(to, to_path));
  TRY(to.remove(kPlacingDraft));
  auto placed = fill_draft(source.get(), to, placing);
  if (placed) placed = to.move(kPlacingDraft, to, to_path);
  if (!placed) ignore_failure(to.remove(kPlacingDraft));
  return placed;
}

Result<> place_link(const Directory& from, const std::string& path, const Directory& to,
                    const std::string& to_path) {
  // Both trees are redoubt's own, and have no links to follow.
  const auto link_as = [&](const char* name) {
    return linkat(from.fd(), path.c_str(), to.fd(), name, 0) == 0;
  };
  if (link_as(to_path.c_str())) return {};
  TRY(make_parents(to, to_path));
  TRY(to.remove(kPlacingDraft));
  if (link_as(kPlacingDraft)) {
    // rename() does nothing where both names are of one file.
    const auto moved = to.move(kPlacingDraft, to, to_path);
    return moved ? to.remove(kPlacingDraft) : moved;
  }
  const workspace::Entry entry = TRY(workspace::examine(from, path));
  return place_copy(from, path, to, to_path, {entry.mode, entry.modified_ns});
}

Result<> place_text(std::string_view text, const Directory& to, const std::string& path) {
  TRY(make_parents(to, path));
  TRY(to.replace_durably(kPlacingDraft, text));
  return to.move(kPlacingDraft, to, path);
}

bool is_disk_failure(const Error& error) {
  return contains(std::array{ENOSPC, EDQUOT, EIO, EROFS}, error.errno_value);
}

}  // namespace redoubt::store
