#include "store/frozen/freezing.h"

#include <unistd.h>

#include <algorithm>

#include "backend/container/namespaces.h"
#include "base/crypto.h"
#include "base/path.h"
#include "store/frozen/frozen_store.h"
#include "store/frozen/home_paths.h"
#include "store/frozen/tree_stamp.h"
#include "workspace/frozen_list.h"
#include "workspace/tree_copier.h"

namespace redoubt::store {
namespace {

// Each layer slows a look-up. Past this, all but the lowest, which forks of every generation share,
// are flattened into one.
constexpr size_t kMostFrozenLayers = 3;

class TreeFreezer {
 public:
  TreeFreezer(const Directory& copies, const Directory& sandbox, const SandboxTree& tree,
              const workspace::StoreCopy& how)
      : copies_(copies), sandbox_(sandbox), tree_(tree), how_(how) {}

  // The stamp is empty where the fork gets no new frozen copy.
  Result<LastFork> run() {
    TRY(workspace::frozen_layers(sandbox_, tree_.name));
    beneath_ = TRY(workspace::frozen_ids(sandbox_, tree_.name));
    LastFork whole{.ids = beneath_, .unshared = {""}};
    const auto top = TRY(sandbox_.status(tree_.path));
    if (!top || !is_open_to_owner(top->st_mode) || !TreeStamp::is_sound_on(sandbox_)) return whole;
    own_ = TRY(sandbox_.subdirectory(tree_.path));
    if (std::string_view(tree_.name) == kHomeTree.name)
      managed_ = TRY(unshared_home_paths(sandbox_, own_));

    LastFork last = LastFork::load(sandbox_, tree_);
    if (!TRY(is_current(last))) last = TRY(freeze());
    if (last.stamp.empty()) return whole;
    TRY(last.save(sandbox_, tree_));
    return last;
  }

 private:
  // Copies are not flushed to the disk, so none is given to a new fork after a boot.
  std::string seed(const LastFork& fork) const {
    std::string seed = concat(read_file("/proc/sys/kernel/random/boot_id").value_or(""),
                              join(beneath_, " "), "/", join(fork.ids, " "));
    for (const workspace::PathSet* paths : {&managed_, &fork.unshared}) {
      seed += '\0';
      for (const std::string& path : *paths) seed += concat("/", path, '\0');
    }
    return seed;
  }

  Result<bool> is_current(const LastFork& last) const {
    const auto exists = [&](const std::string& id) { return copies_.has(id); };
    if (last.ids.empty() || !std::ranges::all_of(last.ids, exists)) return false;
    return TRY(TreeStamp::take(own_, last.unshared)).digest(seed(last)) == last.stamp;
  }

  // The stamp comes before the copy, so a sandbox that could not be frozen costs a later fork its
  // sharing, and never a change.
  Result<LastFork> freeze() const {
    TreeStamp stamp = TRY(TreeStamp::take(own_, managed_));
    if (stamp.empty()) return LastFork();
    LastFork made{.ids = beneath_, .unshared = stamp.settle(own_)};
    stamp.leave_out(made.unshared);
    if (stamp.empty()) return LastFork();
    made.unshared.insert(managed_.begin(), managed_.end());

    Strings flattened;
    if (beneath_.size() >= kMostFrozenLayers) {
      flattened.assign(beneath_.begin(), beneath_.end() - 1);
      made.ids = {beneath_.back()};
    }
    made.ids.insert(made.ids.begin(), to_hex(random_bytes(8)));
    TRY(write_copy(made, flattened));
    made.stamp = stamp.digest(seed(made));
    return made;
  }

  // Nothing names it until it is whole, so a sweep takes what a crash leaves.
  Result<> write_copy(const LastFork& made, const Strings& flattened) const {
    const std::function<bool(const std::string&)> is_shared = [&](const std::string& path) {
      return !made.unshared.contains(path);
    };
    workspace::TreeCopier::Sources sources;
    const workspace::FileOwner& owner = how_.old_owner;
    sources.push_back({TRY(own_.subdirectory("")), owner, &is_shared});
    for (const std::string& id : flattened)
      sources.push_back(TRY(workspace::TreeCopier::Source::open(copies_.path_of(id))));
    const std::string& id = made.ids[0];
    workspace::TreeCopier copier({owner, how_.has_any_owner, copies_, id + ".links"});
    const Directory top = TRY(copies_.make_subdirectory(id));
    // The owner of its top tells whose files a fork's user gets.
    Result<> copied = check(geteuid() == 0 ? fchown(top.fd(), owner.uid, owner.gid) : 0,
                            "cannot hand over ", top.path());
    if (copied) copied = copier.copy_entries(sources, top);
    if (!copied) ignore_failure(copies_.remove(id));
    return copied;
  }

  const Directory& copies_;
  const Directory& sandbox_;
  const SandboxTree& tree_;
  const workspace::StoreCopy& how_;
  Directory own_;
  Strings beneath_;
  workspace::PathSet managed_;
};

// Such a sandbox's forks can mount no frozen copy either.
bool works_without_overlay(const Directory& sandbox) {
  return sandbox.has(workspace::kCopyListingName) || workspace::is_old_layer(sandbox) ||
         sandbox.has(join_path(StoredSandbox::kSystemName, "copy"));
}

}  // namespace

Result<workspace::FileOwner> owner_on_host(const SandboxRecord& record) {
  const auto [uid, gid] = TRY(
      backend::identity_on_host(static_cast<uint32_t>(parse_unsigned(record.id, 16).value_or(0))));
  return workspace::FileOwner{uid, gid};
}

Result<> share_trees(const Directory& state, const StoredSandbox& original, const Directory& fork,
                     workspace::StoreCopy& how) {
  const Directory& sandbox = original.directory();
  const Directory copies = TRY(use_frozen_copies(state));
  const bool can_share = !works_without_overlay(sandbox);
  for (const SandboxTree& tree : kSandboxTrees) {
    LastFork shared{.ids = TRY(workspace::frozen_ids(sandbox, tree.name)), .unshared = {""}};
    if (can_share) shared = TRY(TreeFreezer(copies, sandbox, tree, how).run());
    TRY(workspace::set_frozen_ids(fork, tree.name, shared.ids));
    how.parts[tree.path] = std::move(shared.unshared);
  }
  return {};
}

}  // namespace redoubt::store
