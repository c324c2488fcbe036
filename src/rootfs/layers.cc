#include "rootfs/layers.h"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "rootfs/fork_mounts.h"
#include "store/frozen/home_paths.h"
#include "store/frozen/thawing.h"
#include "workspace/frozen_list.h"

namespace redoubt::rootfs {
namespace {

// Says nothing unless the copying takes long enough to be noticed.
class MirrorProgress {
 public:
  MirrorProgress() = default;
  MirrorProgress(const MirrorProgress&) = delete;
  MirrorProgress& operator=(const MirrorProgress&) = delete;
  ~MirrorProgress() {
    if (has_spoken_ && is_terminal_) ignore_failure(write_all(STDERR_FILENO, "\r\x1b[K"));
  }

  void operator()(uint64_t done, uint64_t total) {
    constexpr int64_t kRedrawMs = 100;
    if (steady_clock_ms() < next_ms_) return;
    next_ms_ = steady_clock_ms() + kRedrawMs;
    if (!std::exchange(has_spoken_, true))
      say(concat("mirroring ", counted(total, "file"),
                 " of the project; later runs copy only what has changed"));
    if (is_terminal_) ignore_failure(write_all(STDERR_FILENO, concat("\r  ", done, " of ", total)));
  }

 private:
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool has_spoken_ = false;
  int64_t next_ms_ = steady_clock_ms() + 1000;
};

}  // namespace

Layers::Layers(const store::Host& host, const Directory& state, const store::StoredSandbox& sandbox,
               backend::Identity on_host)
    : sandbox_(sandbox),
      on_host_(on_host),
      had_image_copy_(
          sandbox.directory().has(join_path(store::StoredSandbox::kSystemName, "copy"))),
      roots_(sandbox.workspace_spec().roots) {
  if (!roots_.empty())
    workspace_.emplace(sandbox.workspace_spec(), state, host.environment, nullptr);
}

Result<Directory> Layers::make_own(const Directory& parent, const std::string& name) const {
  // The last run may have closed it.
  if (const auto status = TRY(parent.status(name));
      status && (status->st_mode & S_IRWXU) != S_IRWXU) {
    TRY(change_mode(parent.fd(), name, (status->st_mode & 0777) | S_IRWXU));
  }
  Directory directory = TRY(parent.make_subdirectory(name));
  if (on_host_.uid != geteuid()) {
    TRY(check(fchown(directory.fd(), on_host_.uid, on_host_.gid), "cannot hand over ",
              directory.path()));
  }
  return directory;
}

Result<std::string> Layers::make_store(const workspace::WorkspaceRoot& root) const {
  const Directory& own = sandbox_.directory();
  const Directory store = TRY(make_own(own, relative_path(root.store, own.path())));
  const auto project = file_status(root.host);
  if (!project)
    return fail(root.host + " is no longer there", "put it back, or discard the sandbox");
  const Directory upper = TRY(make_own(store, workspace::kUpperName));
  TRY(check(fchmod(upper.fd(), (project->st_mode & 0777) | S_IRWXU), "cannot set a mode"));
  // A volatile overlay leaves a mark here that bars the next mount.
  TRY(store.remove(workspace::kWorkName));
  const Directory work = TRY(make_own(store, workspace::kWorkName));
  if (fremovexattr(work.fd(), "user.redoubt") == 0 || errno == ENODATA) return std::string();
  return concat("the filesystem of ", parent_path(own.path()), " cannot carry an overlay");
}

Result<> Layers::prepare(const policy::Policy& policy) {
  TRY(make_own(sandbox_.directory(), store::StoredSandbox::kHomeName));
  TRY(store::finish_interrupted_thaws(sandbox_));
  TRY(store::claim_home_paths(sandbox_, policy));
  if (!workspace_) {
    TRY(make_own(sandbox_.directory(), store::StoredSandbox::kScratchName));
    return policy.workspace_mode == policy::WorkspaceMode::kCopy
               ? store::thaw_for_bind_mounts(sandbox_)
               : Result<>();
  }
  std::string obstacle;
  for (const workspace::WorkspaceRoot& root : roots_) {
    if (std::string reason = TRY(make_store(root)); !reason.empty()) obstacle = std::move(reason);
  }
  if (is_copy() || policy.workspace_mode == policy::WorkspaceMode::kCopy)
    return switch_to(true, "the policy asks for it");
  return obstacle.empty() ? switch_to(false, "") : fall_back_to_copy(obstacle);
}

Result<> Layers::switch_to(bool as_copy, const std::string& reason) {
  if (as_copy && !is_copy() && TRY(workspace_->summarise()).has_changes) {
    return fail(concat("the sandbox has changes in an overlay, and now needs a copy: ", reason),
                "apply or discard them first");
  }
  if (as_copy) TRY(store::thaw_for_bind_mounts(sandbox_));
  MirrorProgress progress;
  prepared_ = TRY(workspace_->prepare(as_copy, std::ref(progress)));
  if (!prepared_.sync_paused.empty())
    say("the sandbox keeps its own tree: " + prepared_.sync_paused);
  return {};
}

bool Layers::can_fall_back() const {
  return workspace_ ? !is_copy() : sandbox_.directory().has(workspace::kFrozenListsName);
}

Result<> Layers::fall_back_to_copy(const std::string& reason) {
  if (!workspace_) {
    say("copying the files that the sandbox shares with other forks: " + reason);
    return store::thaw_for_bind_mounts(sandbox_);
  }
  say(concat("working on a copy of the project, which is slower to start: ", reason));
  return switch_to(true, reason);
}

Result<> Layers::finish_mounts(std::vector<backend::Mount>& mounts) const {
  if (!sandbox_.record().image.empty())
    TRY(keep_edited_settings(sandbox_, had_image_copy_, mounts));
  return add_frozen_copies(sandbox_, mounts);
}

Result<> Layers::thaw_system() const {
  return store::thaw_tree(sandbox_, store::kSystemTree);
}

std::vector<backend::Mount> Layers::mounts() const {
  if (!workspace_) {
    return {{.kind = backend::Mount::Kind::kWritable,
             .target = "/workspace",
             .source = sandbox_.directory().path_of(store::StoredSandbox::kScratchName)}};
  }
  std::vector<backend::Mount> mounts;
  for (const workspace::WorkspaceRoot& root : roots_) {
    const std::string upper = join_path(root.store, workspace::kUpperName);
    const workspace::Snapshot& lower = *prepared_.snapshots.at(mounts.size());
    mounts.push_back(is_copy() ? backend::Mount{.kind = backend::Mount::Kind::kWritable,
                                                .target = root.host,
                                                .source = upper}
                               : backend::Mount{.kind = backend::Mount::Kind::kLayered,
                                                .target = root.host,
                                                .source = lower.layers_directory().path(),
                                                .upper = upper,
                                                .work = join_path(root.store, workspace::kWorkName),
                                                .layers = {lower.layer_names().rbegin(),
                                                           lower.layer_names().rend()}});
    mounts.back().is_workspace = true;
  }
  return mounts;
}

}  // namespace redoubt::rootfs
