#include "workspace/worker/sync/view_writer.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/path.h"
#include "workspace/open_files.h"
#include "workspace/overlay_marks.h"
#include "workspace/worker/apply/host_writer.h"

namespace redoubt::workspace {
namespace {

constexpr const char* kSyncDraftName = "sync-draft";

// Root's sandbox runs as a user of its own, who owns its upper directory.
class SandboxRights {
 public:
  explicit SandboxRights(const Directory& upper) : is_taken_(geteuid() == 0) {
    if (!is_taken_) return;
    const FileStatus owner = file_status(upper.fd()).value_or(FileStatus{});
    setfsgid(owner.st_gid);
    setfsuid(owner.st_uid);
  }
  SandboxRights(const SandboxRights&) = delete;
  SandboxRights& operator=(const SandboxRights&) = delete;
  ~SandboxRights() {
    if (!is_taken_) return;
    setfsuid(geteuid());
    setfsgid(getegid());
    // A change of identity has cleared it.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  }

 private:
  bool is_taken_;
};

}  // namespace

Result<ViewWriter> ViewWriter::open(const Layer& layer, const Directory* root) {
  ViewWriter writer(layer, root != nullptr);
  if (root != nullptr && !layer.is_copy()) {
    const SandboxRights rights(layer.upper());
    writer.mount_ = TRY(root->subdirectory(layer.host().path().substr(1)));
  }
  return writer;
}

bool ViewWriter::is_in_use(const std::string& path, bool or_reading) const {
  return is_running_ && is_open_elsewhere(layer_.upper(), path, or_reading);
}

Result<> ViewWriter::as_sandbox(const std::string& path,
                                const std::function<Result<>()>& action) const {
  const SandboxRights rights(layer_.upper());
  return in_writable_parent(target(), path, action);
}

Result<> ViewWriter::make_parents(const std::string& path) const {
  const std::string above = parent_path(path);
  if (above.empty() || examine(target(), above).value_or(Entry()).is_directory()) return {};
  const Version seen = layer_.at(above);
  if (seen.exists() && !seen.is_directory()) return fail_with_errno(ENOTDIR, above);
  TRY(make_parents(above));
  const Version on_host = DiskTree(layer_.host()).at(above);
  const Version& model = seen.exists() ? seen : on_host;
  return make_directory(above, model.is_directory() ? model.entry.mode : 0755);
}

Result<> ViewWriter::make_directory(const std::string& path, mode_t mode) const {
  mode |= kEnterMode;
  if (examine(target(), path).value_or(Entry()).is_directory())
    return as_sandbox(path, [&] { return change_mode(target().fd(), path, mode); });
  if (!needs_marks() || !target().has(path)) {
    return as_sandbox(path, [&]() -> Result<> {
      TRY(target().make_subdirectory(path));
      return change_mode(target().fd(), path, mode);
    });
  }
  // It takes the place of a whiteout in one step, and goes on hiding what that hid.
  const Directory& store = layer_.store();
  TRY(store.remove(kSyncDraftName));
  return as_sandbox(path, [&]() -> Result<> {
    TRY(make_opaque(TRY(store.make_subdirectory(kSyncDraftName))));
    TRY(store.move(kSyncDraftName, target(), path, RENAME_EXCHANGE));
    TRY(change_mode(target().fd(), path, mode));
    return store.remove(kSyncDraftName);
  });
}

Result<> ViewWriter::remove(const std::string& path) const {
  const bool is_directory = layer_.at(path).is_directory();
  if (is_directory && !layer_.names_in(path).empty()) return fail_with_errno(ENOTEMPTY, path);
  if (!needs_marks()) {
    return as_sandbox(path, [&]() -> Result<> {
      const Directory parent = TRY(target().subdirectory(parent_path(path)));
      return check(unlinkat(parent.fd(), base_name(path).c_str(), is_directory ? AT_REMOVEDIR : 0),
                   "cannot remove ", path);
    });
  }
  TRY(make_parents(path));
  const bool shows_through = layer_.shows_from_below(path);
  const Directory& store = layer_.store();
  TRY(store.remove(kSyncDraftName));
  return as_sandbox(path, [&]() -> Result<> {
    if (!shows_through) return target().remove(path);
    if (!target().has(path)) return make_whiteout(target(), path);
    if (is_directory) TRY(change_mode(target().fd(), path, S_IRWXU));
    TRY(make_whiteout(store, kSyncDraftName));
    TRY(store.move(kSyncDraftName, target(), path, RENAME_EXCHANGE));
    return store.remove(kSyncDraftName);
  });
}

// It gets the time of the sync, so that make rebuilds what was built before it arrived.
Result<> ViewWriter::write_leaf(const std::string& path, const Version& version) const {
  if (!version.has_content()) return fail("its content has been lost");
  const Fd source = version.is_file() ? TRY(open_content(*version.tree, version.path)) : Fd();
  const std::string link = version.is_link() ? TRY(version.read(SIZE_MAX)) : "";
  // Outside the view where that can be, so that a kill leaves nothing that passes for a change.
  const Directory& place = mount_.fd() >= 0 ? mount_ : layer_.store();
  const std::string draft =
      mount_.fd() >= 0 ? join_path(parent_path(path), kSyncDraftInView) : kSyncDraftName;
  return as_sandbox(path, [&]() -> Result<> {
    TRY(place.remove(draft));
    auto written = [&]() -> Result<> {
      if (version.is_link()) return place.make_link(draft, link);
      const Fd file = TRY(place.open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600));
      TRY(check(lseek(source.get(), 0, SEEK_SET), "cannot read ", path));
      TRY(copy_file(source.get(), file.get()));
      return check(fchmod(file.get(), version.entry.mode), "cannot set a mode");
    }();
    if (written) written = place.move(draft, target(), path);
    if (!written) ignore_failure(place.remove(draft));
    return written;
  });
}

// In the upper directory itself, since a volatile overlay ignores fsync.
Result<> ViewWriter::flush() const {
  const Directory& upper = layer_.upper();
  const PathSet paths = std::exchange(unflushed_, {});
  if (paths.size() > kMostFlushedSingly)
    return check(syncfs(upper.fd()), "cannot write to disk: ", upper.path());
  for (const std::string& path : paths) {
    const Entry entry = TRY(examine(upper, path));
    if (!entry.is_file() && !entry.is_directory()) continue;
    if (const auto opened = upper.open_file(path, O_RDONLY | O_NONBLOCK))
      TRY(check(fsync(opened->get()), "cannot write to disk: ", upper.path_of(path)));
  }
  return {};
}

Result<> ViewWriter::put(const std::string& path, const Version& version) const {
  const Version now = TRY(layer_.find(path));
  for (std::string at = path; unflushed_.insert(at).second;) at = parent_path(at);
  if (now.exists() && (!version.exists() || now.is_directory() != version.is_directory()))
    TRY(remove(path));
  if (!version.exists()) return {};
  TRY(make_parents(path));
  return version.is_directory() ? make_directory(path, version.entry.mode)
                                : write_leaf(path, version);
}

}  // namespace redoubt::workspace
