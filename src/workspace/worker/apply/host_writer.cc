#include "workspace/worker/apply/host_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::workspace {
namespace {

// The same for each attempt at a path, so that the next clears away what a killed one left.
std::string draft_path(const std::string& path) {
  return join_path(parent_path(path), concat(kApplyDraftPrefix, sha256_hex(path).substr(0, 12)));
}

Failure changed_since_review() {
  return fail("the sandbox has changed it since the review");
}

}  // namespace

Result<> HostWriter::check_unchanged(const std::string& path, const Entry& expected) const {
  if (TRY(examine(host_, path)).stamp() == expected.stamp()) return {};
  return fail("it has just been changed on the host");
}

HostWriter::Draft::Draft(Draft&& other) noexcept
    : host_(other.host_),
      path_(std::move(other.path_)),
      unnamed_(std::move(other.unnamed_)),
      has_name_(std::exchange(other.has_name_, false)) {}

HostWriter::Draft::~Draft() {
  if (!has_name_) return;
  const std::string name = draft_path(path_);
  ignore_failure(in_writable_parent(*host_, name, [&] { return host_->remove(name); }));
}

Result<> HostWriter::fill(Draft& draft, const Version& content,
                          const std::string& wanted_fingerprint) {
  const std::string name = draft_path(draft.path_);
  TRY(host_.remove(name));
  if (content.is_link()) {
    const std::string target = TRY(content.read(SIZE_MAX));
    if (link_fingerprint(target) != wanted_fingerprint) return changed_since_review();
    TRY(host_.make_link(name, target));
    draft.has_name_ = true;
    adopt(host_, name);
    return {};
  }
  if (!content.has_content()) return fail("its content has been lost");
  // Without a name until it is whole, where the filesystem can do that.
  auto unnamed = host_.open_file(parent_path(name), O_RDWR | O_TMPFILE, 0600);
  Fd file =
      unnamed ? std::move(*unnamed) : TRY(host_.open_file(name, O_RDWR | O_CREAT | O_EXCL, 0600));
  draft.has_name_ = !unnamed;
  TRY(copy_file(TRY(open_content(*content.tree, content.path)).get(), file.get()));
  if (file_fingerprint(content.entry.mode, TRY(sha256_of_file(file.get()))) != wanted_fingerprint)
    return changed_since_review();
  const auto replaced = TRY(host_.status(draft.path_));
  const auto model = replaced ? replaced : TRY(host_.status(parent_path(name)));
  if (model && (replaced || geteuid() == 0)) {
    ignore_failure(fchown(file.get(), geteuid() == 0 ? model->st_uid : geteuid(), model->st_gid));
  }
  TRY(check(fchmod(file.get(), content.entry.mode), "cannot set its mode"));
  if (flushes_singly_) TRY(check(fsync(file.get()), "cannot write it to disk"));
  has_unflushed_drafts_ = !flushes_singly_;
  if (!draft.has_name_) draft.unnamed_ = std::move(file);
  return {};
}

Result<HostWriter::Draft> HostWriter::write_draft(const std::string& path, const Version& content,
                                                  const std::string& wanted_fingerprint) {
  Draft draft(host_, path);
  TRY(in_writable_parent(host_, path, [&] { return fill(draft, content, wanted_fingerprint); }));
  return draft;
}

Result<> HostWriter::flush_drafts() {
  if (!std::exchange(has_unflushed_drafts_, false)) return {};
  return check(syncfs(host_.fd()), "cannot write the project to disk");
}

Result<> HostWriter::install(Draft draft, const Entry& expected) {
  const std::string name = draft_path(draft.path_);
  return in_writable_parent(host_, name, [&]() -> Result<> {
    if (!draft.has_name_) {
      const Directory parent = TRY(host_.subdirectory(parent_path(name)));
      TRY(check(linkat(AT_FDCWD, proc_path(draft.unnamed_.get()).c_str(), parent.fd(),
                       base_name(name).c_str(), AT_SYMLINK_FOLLOW),
                "cannot give it a name"));
      draft.has_name_ = true;
    }
    TRY(put_in_place(name, draft.path_, expected));
    draft.has_name_ = false;
    return {};
  });
}

Result<> HostWriter::put_in_place(const std::string& draft, const std::string& path,
                                  const Entry& expected) {
  TRY(check_unchanged(path, expected));
  changed_directories_.insert(parent_path(path));
  auto moved = host_.move(draft, host_, path, expected.exists() ? 0 : RENAME_NOREPLACE);
  // Not every filesystem has that flag.
  if (!moved && moved.error().errno_value == EINVAL && !host_.has(path))
    return host_.move(draft, host_, path);
  return moved;
}

Result<> HostWriter::make_directory(const std::string& path, mode_t mode) {
  const std::string name = draft_path(path);
  return in_writable_parent(host_, path, [&]() -> Result<> {
    TRY(host_.remove(name));
    TRY(host_.make_subdirectory(name));
    adopt(host_, name);
    auto done = set_directory_mode(name, mode | S_IRWXU);
    if (done) done = put_in_place(name, path, Entry());
    if (!done) ignore_failure(host_.remove(name));
    return done;
  });
}

Result<> HostWriter::set_directory_mode(const std::string& path, mode_t mode) {
  const auto status = TRY(host_.status(path));
  if (!status || !S_ISDIR(status->st_mode)) return fail("it is no longer a directory");
  changed_directories_.insert(path);
  // The host's own setgid and sticky bits stay.
  return change_mode(host_.fd(), path, (status->st_mode & 07000) | mode);
}

Result<> HostWriter::remove(const std::string& path, const Entry& expected) {
  if (!expected.is_directory()) TRY(check_unchanged(path, expected));
  changed_directories_.insert(parent_path(path));
  return in_writable_parent(host_, path, [&]() -> Result<> {
    const Directory parent = TRY(host_.subdirectory(parent_path(path)));
    return check(
        unlinkat(parent.fd(), base_name(path).c_str(), expected.is_directory() ? AT_REMOVEDIR : 0),
        "cannot remove it");
  });
}

Result<> HostWriter::flush() {
  const PathSet changed = std::exchange(changed_directories_, {});
  if (changed.empty()) return {};
  if (!flushes_singly_) return check(syncfs(host_.fd()), "cannot write the project to disk");
  for (const std::string& path : changed) {
    if (const auto directory = host_.subdirectory(path)) TRY(directory->flush());
  }
  return {};
}

}  // namespace redoubt::workspace
