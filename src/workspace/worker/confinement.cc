#include "workspace/worker/confinement.h"

#include <linux/securebits.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/path.h"
#include "confine/worker.h"
#include "workspace/frozen_list.h"
#include "workspace/worker/git/quarantine.h"

namespace redoubt::workspace {
namespace {

using confine::PathAccess;
using protocol::Writes;

class GrantList {
 public:
  explicit GrantList(std::vector<confine::PathGrant> first) : grants_(std::move(first)) {}

  void add(const std::string& path, PathAccess access) {
    if (file_status(path)) grants_.push_back({path, access});
  }
  // By descriptor, for a place in which an earlier worker could have left a link.
  void add(Result<Directory> directory, PathAccess access) {
    if (directory) add(proc_path(open_.emplace_back(std::move(*directory)).fd()), access);
  }
  const std::vector<confine::PathGrant>& grants() const { return grants_; }

 private:
  std::vector<confine::PathGrant> grants_;
  std::vector<Directory> open_;
};

void grant_store(GrantList& list, const Directory& state, const std::string& project,
                 const WorkspaceRoot& root, Writes writes) {
  const auto store = state.subdirectory(relative_path(root.store, state.path()));
  if (!store) return;
  if (const std::string mirror = mirror_of(root); !mirror.empty())
    list.add(state.subdirectory(join_path(kMirrorsName, mirror)), PathAccess::kRead);
  for (const std::string& frozen : frozen_layers_of_store(root.store).value_or(Strings()))
    list.add(frozen, PathAccess::kRead);
  // A layer of release 0.1 is about to get a mirror, and a rule needs a directory that exists.
  if (is_old_layer(*store)) {
    const std::string mirror = join_path(kMirrorsName, Mirror::name_for(project, root.host));
    list.add(state.make_subdirectory(mirror), PathAccess::kRead);
  }
  const bool is_whole = writes != Writes::kScratch || is_old_layer(*store);
  list.add(store->subdirectory(""), is_whole ? PathAccess::kEverything : PathAccess::kRead);
  if (is_whole) return;
  // Landlock allows a hard link from the upper directory only where that has the same rights.
  list.add(open_upper(*store), PathAccess::kEverything);
  for (const char* name : {kScratchSpaceName, kDigestsName, kBaseContentsName})
    list.add(store->make_subdirectory(name), PathAccess::kEverything);
}

}  // namespace

Result<> confine_to_workspace(const protocol::Setup& setup, const Directory& state,
                              const HostGit& git, const JobNeeds& needs) {
  GrantList list(Quarantine::system_grants(git));
  // Names alone: a directory of hooks anywhere may have links into the project.
  list.add("/", PathAccess::kList);
  const std::vector<WorkspaceRoot>& roots = setup.spec.roots;
  for (const WorkspaceRoot& root : roots) {
    list.add(root.host,
             needs.writes == Writes::kProject ? PathAccess::kEverything : PathAccess::kRead);
    if (!root.store.empty()) grant_store(list, state, roots[0].host, root, needs.writes);
  }
  Strings borrowed = setup.object_directories;
  if (const std::string common = roots.empty() ? "" : find_git_directories(roots[0].host).common;
      !common.empty())
    std::ranges::copy_if(object_directories(common + "/objects"), std::back_inserter(borrowed),
                         is_object_store);
  for (const std::string& path : borrowed) list.add(path, PathAccess::kRead);
  for (const std::string& id : needs.applies) list.add(History(state).open(id), PathAccess::kRead);
  if (needs.writes != Writes::kScratch)
    list.add(TRY(History(state).make_lock_file()), PathAccess::kWriteExisting);
  if (needs.writes == Writes::kProject)
    list.add(TRY(History(state).make_directory()).path(), PathAccess::kEverything);
  if (const protocol::DiffDirectory* job = needs.directory) {
    for (const Strings* layers : {&job->written, &job->image}) {
      for (const std::string& layer : *layers) list.add(layer, PathAccess::kRead);
    }
    list.add(TRY(Directory::open(job->store)).subdirectory(kScratchSpaceName),
             PathAccess::kEverything);
  }
  if (needs.view != nullptr) list.add(proc_path(needs.view->fd()), PathAccess::kEverything);
  // Root writes in a view as the sandbox's user, to whom other users' directories there are closed.
  if (setup.spec.has_any_owner && geteuid() == 0)
    TRY(check(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "cannot keep capabilities"));
  return confine::confine_worker({.filter = confine::SyscallFilter::kWorkspace,
                                  .paths = list.grants(),
                                  .memory_bytes = uint64_t{8} << 30,
                                  .keeps_file_capabilities = true});
}

}  // namespace redoubt::workspace
