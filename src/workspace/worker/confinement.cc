#include "workspace/worker/confinement.h"

#include <fcntl.h>

#include "base/path.h"
#include "confine/worker.h"
#include "workspace/worker/git/quarantine.h"

namespace redoubt::workspace {

Result<> confine_to_workspace(const protocol::Setup& setup, const Directory& state,
                              const HostGit& git, const JobNeeds& needs) {
  using confine::PathAccess;
  using protocol::Writes;
  // Names alone: a directory of hooks anywhere may have links into the project.
  std::vector<confine::PathGrant> paths = Quarantine::system_grants(git);
  paths.push_back({"/", PathAccess::kList});
  const auto grant = [&](const std::string& path, PathAccess access) {
    if (!path.empty() && file_status(path)) paths.push_back({path, access});
  };
  const std::vector<WorkspaceRoot>& roots = setup.spec.roots;
  for (const WorkspaceRoot& root : roots) {
    grant(root.host,
          needs.writes == Writes::kProject ? PathAccess::kEverything : PathAccess::kRead);
    if (root.store.empty()) continue;
    grant(root.store, PathAccess::kEverything);
    if (const std::string mirror = mirror_of(root); !mirror.empty())
      grant(state.path_of(join_path(kMirrorsName, mirror)), PathAccess::kRead);
    // A layer of release 0.1 is about to get a mirror, and a rule needs a directory that exists.
    const auto store = Directory::open(root.store);
    if (!store || !is_old_layer(*store)) continue;
    const std::string name = join_path(kMirrorsName, Mirror::name_for(roots[0].host, root.host));
    grant(TRY(state.make_subdirectory(name)).path(), PathAccess::kRead);
  }
  for (const std::string& path : setup.object_directories) grant(path, PathAccess::kRead);
  for (const std::string& id : needs.applies)
    grant(state.path_of(join_path(kHistoryName, id)), PathAccess::kRead);
  if (needs.writes != Writes::kNothingElse)
    grant(TRY(History(state).make_lock_file()), PathAccess::kWriteExisting);
  if (needs.writes == Writes::kProject)
    grant(TRY(History(state).make_directory()).path(), PathAccess::kEverything);
  if (needs.view != nullptr) grant(proc_path(needs.view->fd()), PathAccess::kEverything);
  return confine::confine_worker({.filter = confine::SyscallFilter::kWorkspace,
                                  .paths = std::move(paths),
                                  .memory_bytes = uint64_t{8} << 30,
                                  .keeps_file_capabilities = true});
}

}  // namespace redoubt::workspace
