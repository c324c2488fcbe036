#include "store/frozen/thawing.h"

#include <dirent.h>

#include <cstdio>

#include "base/path.h"
#include "confine/owner_access.h"
#include "store/frozen/freezing.h"
#include "store/frozen/tree_stamp.h"
#include "store/kept_home/kept_home.h"
#include "store/sandbox_layout.h"
#include "workspace/frozen_list.h"
#include "workspace/tree_copier.h"

namespace redoubt::store {
namespace {

// The merged directory shows the same over the frozen copies as without them, so a crash between
// any two steps loses nothing.
Result<> merge_into_own(const StoredSandbox& sandbox, const SandboxTree& tree) {
  const Directory& top = sandbox.directory();
  const mode_t mode = TRY(top.status(tree.path)).value_or(FileStatus{}).st_mode;
  if (!is_open_to_owner(mode)) TRY(change_mode(top.fd(), tree.path, mode | S_IRWXU));
  workspace::TreeCopier::Sources sources;
  for (const std::string& layer : TRY(written_layers(top, tree)))
    sources.push_back(TRY(workspace::TreeCopier::Source::open(layer)));
  const std::string draft = concat(tree.path, ".thawed");
  TRY(top.remove(draft));
  sources.at(0).owner = TRY(owner_on_host(sandbox.record()));
  workspace::TreeCopier copier({sources[0].owner, sandbox.record().is_root, top, "links.draft"});
  Result<> merged = copier.copy_tree(sources, top, draft);
  if (merged) merged = top.move(draft, top, tree.path, RENAME_EXCHANGE);
  if (merged) merged = workspace::set_frozen_ids(top, tree.name, {});
  TRY(top.remove(draft));
  return merged;
}

void remove_whiteouts(const Directory& directory) {
  for (const DirectoryEntry& entry : directory.entries().value_or(std::vector<DirectoryEntry>())) {
    if (entry.type == DT_CHR) ignore_failure(directory.remove(entry.name));
    if (entry.type != DT_DIR) continue;
    if (const auto inner = directory.subdirectory(entry.name)) remove_whiteouts(*inner);
  }
}

}  // namespace

Result<> thaw_tree(const StoredSandbox& sandbox, const SandboxTree& tree) {
  if (TRY(workspace::frozen_ids(sandbox.directory(), tree.name)).empty()) return {};
  const confine::OwnerAccess access = TRY(confine::OwnerAccess::open(sandbox.record().is_root));
  return or_fix(located(access.run([&] { return merge_into_own(sandbox, tree); }),
                        "cannot copy the files that the sandbox shares with other forks"),
                "check that the disk has room");
}

Result<> thaw_for_bind_mounts(const StoredSandbox& sandbox) {
  const Directory& top = sandbox.directory();
  for (const SandboxTree* tree : {&kHomeTree, &kScratchTree}) {
    if (TRY(workspace::frozen_ids(top, tree->name)).empty()) continue;
    TRY(thaw_tree(sandbox, *tree));
    // A kept home reads the whiteouts of its own files, and an image's files stay beneath them.
    const SandboxLayout layout = SandboxLayout::load(top).value_or(SandboxLayout());
    const bool has_more_beneath = tree == &kScratchTree
                                      ? layout.scratch.shows_image
                                      : layout.home.shows_image || top.has(kKeptHomeName);
    if (!has_more_beneath) remove_whiteouts(TRY(top.subdirectory(tree->path)));
  }
  return {};
}

}  // namespace redoubt::store
