#include "store/frozen/thawing.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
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

// Before the exchange it is the merged directory. After it, it is the old one, which goes last, and
// so shows that a thaw is unfinished.
std::string draft_of(const SandboxTree& tree) {
  return concat(tree.path, ".thawed");
}

Result<> flush_filesystem(const Directory& top) {
  return check(syncfs(top.fd()), "cannot write to disk: ", top.path());
}

// The merged directory shows the same over the frozen copies as without them, and each step is on
// the disk before the next, so a crash or a power cut between any two loses nothing.
Result<> merge_into_own(const StoredSandbox& sandbox, const SandboxTree& tree) {
  const Directory& top = sandbox.directory();
  const mode_t mode = TRY(top.status(tree.path)).value_or(FileStatus{}).st_mode;
  if (!is_open_to_owner(mode)) TRY(change_mode(top.fd(), tree.path, mode | S_IRWXU));
  workspace::TreeCopier::Sources sources;
  for (const std::string& layer : TRY(written_layers(top, tree)))
    sources.push_back(TRY(workspace::TreeCopier::Source::open(layer)));
  const std::string draft = draft_of(tree);
  TRY(top.remove(draft));
  sources.at(0).owner = TRY(owner_on_host(sandbox.record()));
  workspace::TreeCopier copier({sources[0].owner, sandbox.record().is_root, top, "links.draft"});
  Result<> merged = copier.copy_tree(sources, top, draft);
  if (merged) merged = flush_filesystem(top);
  if (merged) merged = top.move(draft, top, tree.path, RENAME_EXCHANGE);
  if (!merged) ignore_failure(top.remove(draft));
  TRY(std::move(merged));
  TRY(flush_filesystem(top));
  return workspace::set_frozen_ids(top, tree.name, {});
}

// How the paths begin at which a layer still lies beneath a thawed tree: an image's files, or a
// kept home's.
Result<Strings> prefixes_with_more_beneath(const Directory& top, const SandboxTree& tree) {
  const SandboxLayout layout = SandboxLayout::load(top).value_or(SandboxLayout());
  const std::string_view name = tree.name;
  if (name == kScratchTree.name && !layout.scratch.shows_image) return Strings();
  if (name != kHomeTree.name || layout.home.shows_image) return Strings{""};
  Strings prefixes;
  if (const auto terms = TRY(home_terms_of(top))) {
    for (const policy::KeptPath& kept : terms->selection.paths)
      prefixes.push_back(kept.pattern.substr(0, kept.pattern.find_first_of("*?[")));
  }
  return prefixes;
}

// A bind mount would show them as devices. Those at or above the `spared` prefixes stay.
Result<> remove_whiteouts(const Directory& parent, const std::string& name, const std::string& path,
                          const Strings& spared) {
  const mode_t mode = TRY(parent.status(name)).value_or(FileStatus{}).st_mode & 07777;
  const bool is_closed = (mode & S_IRWXU) != S_IRWXU;
  if (is_closed) TRY(change_mode(parent.fd(), name, mode | S_IRWXU));
  const Directory directory = TRY(parent.subdirectory(name));
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    const std::string inner = join_path(path, entry.name);
    const auto spares = [&](const std::string& prefix) {
      return inner.starts_with(prefix) || is_within(prefix, inner);
    };
    if (entry.type == DT_DIR) TRY(remove_whiteouts(directory, entry.name, inner, spared));
    if (entry.type == DT_CHR && std::ranges::none_of(spared, spares))
      TRY(directory.remove(entry.name));
  }
  return is_closed ? change_mode(parent.fd(), name, mode) : Result<>();
}

// The whiteouts are needed for as long as the list of frozen copies is on the disk.
Result<> finish_thaw(const Directory& top, const SandboxTree& tree) {
  TRY(flush_filesystem(top));
  const Strings spared = TRY(prefixes_with_more_beneath(top, tree));
  if (TRY(workspace::frozen_ids(top, tree.name)).empty() && !contains(spared, "")) {
    TRY(remove_whiteouts(top, tree.path, "", spared));
    TRY(flush_filesystem(top));
  }
  return top.remove(draft_of(tree));
}

Result<> as_owner_of(const StoredSandbox& sandbox, const std::function<Result<>()>& work) {
  const confine::OwnerAccess access = TRY(confine::OwnerAccess::open(sandbox.record().is_root));
  return or_fix(
      located(access.run(work), "cannot copy the files that the sandbox shares with other forks"),
      "check that the disk has room");
}

}  // namespace

Result<> thaw_tree(const StoredSandbox& sandbox, const SandboxTree& tree) {
  if (TRY(workspace::frozen_ids(sandbox.directory(), tree.name)).empty()) return {};
  return as_owner_of(sandbox, [&]() -> Result<> {
    TRY(merge_into_own(sandbox, tree));
    return finish_thaw(sandbox.directory(), tree);
  });
}

Result<> thaw_for_bind_mounts(const StoredSandbox& sandbox) {
  TRY(thaw_tree(sandbox, kHomeTree));
  return thaw_tree(sandbox, kScratchTree);
}

Result<> finish_interrupted_thaws(const StoredSandbox& sandbox) {
  const Directory& top = sandbox.directory();
  for (const SandboxTree& tree : kSandboxTrees) {
    if (top.has(draft_of(tree))) TRY(as_owner_of(sandbox, [&] { return finish_thaw(top, tree); }));
  }
  return {};
}

}  // namespace redoubt::store
