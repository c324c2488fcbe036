#include "workspace/worker/git/updates.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/worker/git/lfs.h"
#include "workspace/worker/git/replay.h"
#include "workspace/worker/git/stray_work.h"
#include "workspace/worker/git/trees.h"

namespace redoubt::workspace {
namespace {

using UpdateKind = RefUpdate::Kind;

constexpr size_t kMaxUpdates = 1000;

bool is_branch(std::string_view ref) {
  return ref.starts_with("refs/heads/");
}

bool is_branch_or_tag(std::string_view ref) {
  return is_branch(ref) || ref.starts_with("refs/tags/");
}

std::string as_lines(const PathSet& objects, std::string_view prefix = "") {
  std::string lines;
  for (const std::string& object : objects)
    lines += object.empty() ? "" : concat(prefix, object, "\n");
  return lines;
}

// A name that git would resolve ahead of one that the user relies on.
std::string shadowed_ref(const Repository& repository, const std::string& ref) {
  std::string name(cut(cut(ref, '/').after, '/').after);
  if (name == "HEAD" || name.starts_with("refs/") || is_object_id(name)) return name;
  std::string branch = "refs/heads/" + name;
  const std::string remote = "refs/remotes/" + name;
  for (const std::string& other : {branch, "refs/tags/" + name, remote, remote + "/HEAD"}) {
    if (other != ref && repository.theirs.refs.contains(other)) return other;
  }
  // Of a new branch and a new tag of one name, the branch lands.
  if (ref != branch && repository.ours.refs.contains(branch)) return branch;
  // git keeps a branch as a file, which cannot be another's directory too.
  for (const auto& [other, object] : repository.theirs.refs) {
    if (other != ref && (is_within(other, ref) || is_within(ref, other))) return other;
  }
  return {};
}

class UpdateFinder {
 public:
  UpdateFinder(Repository& repository, const Layer& project, const HostGit& git, bool replays)
      : repository_(repository), project_(project), git_(git), replays_(replays) {}

  Result<> run() {
    std::vector<RefUpdate> strays = find_stray_work(repository_, git_);
    PathSet tips = work_tree_commits(repository_, git_);
    for (const std::string& ref : moved_refs()) tips.insert(repository_.ours.value_of(ref));
    if (repository_.ours.head != repository_.base.head) tips.insert(repository_.ours.commit());
    for (const RefUpdate& stray : strays) tips.insert(stray.ours);
    auto staged = find_staged_only(repository_, project_, git_);
    if (!staged.empty()) tips.insert(repository_.ours.commit());
    if (tips.size() > kMaxUpdates || moved_refs().size() > kMaxUpdates)
      return fail(concat("more than ", kMaxUpdates, " branches and tags have changed"));
    if (!tips.empty()) {
      TRY(check_objects(repository_, git_, tips));
      TRY(commit_work_trees(repository_, project_, git_, strays));
      TRY(commit_staged(repository_, project_, git_, std::move(staged), strays));
    }
    for (const std::string& ref : moved_refs()) TRY(classify(ref));
    note_the_rest();
    TRY(choose_route());
    for (RefUpdate& stray : strays) {
      if (TRY(is_on_no_ref(repository_, stray))) repository_.updates.push_back(std::move(stray));
    }
    for (RefUpdate& update : repository_.updates) TRY(list_commits(update));
    return {};
  }

 private:
  const Quarantine& objects() const { return *repository_.objects; }

  Strings moved_refs() const {
    Strings refs;
    for (const auto& [ref, object] : repository_.ours.refs) {
      if (is_branch_or_tag(ref) && object != repository_.base.value_of(ref)) refs.push_back(ref);
    }
    return refs;
  }

  void note_the_rest() {
    for (const auto& [ref, object] : repository_.base.refs) {
      if (is_branch_or_tag(ref) && !repository_.ours.refs.contains(ref) &&
          repository_.theirs.refs.contains(ref)) {
        repository_.left_behind.push_back("its deletion of " + describe_ref(repository_, ref));
      }
    }
    for (const auto& [ref, object] : repository_.ours.refs) {
      if (!is_branch_or_tag(ref) && ref != "refs/stash" && !ref.starts_with("refs/remotes/") &&
          object != repository_.base.value_of(ref)) {
        repository_.left_behind.push_back(describe_ref(repository_, ref));
      }
    }
  }

  Result<bool> host_has(const RefUpdate& update) const {
    const auto& landed = repository_.layer->baseline().landed;
    const auto other_id = landed.find(update.ours);
    if (other_id != landed.end() &&
        objects().is_ancestor(other_id->second, update.theirs).value_or(false))
      return true;
    return objects().is_ancestor(update.ours, update.theirs);
  }

  Result<> classify(const std::string& ref) {
    RefUpdate update{.ref = ref,
                     .base = repository_.base.value_of(ref),
                     .ours = repository_.ours.value_of(ref),
                     .theirs = repository_.theirs.value_of(ref)};
    update.result = update.ours;
    if (is_branch(ref) && TRY(objects().ask({"cat-file", "-t", update.ours})) != "commit")
      return fail(ref + " is not a commit");
    bool is_wanted = update.ours != update.theirs;
    if (!is_wanted) {
      repository_.settled[ref] = update.ours;
    } else if (update.theirs.empty() && !update.base.empty()) {
      update.conflict = "it was deleted on the host";
      update.could_be_a_branch = is_branch(ref);
    } else if (update.theirs.empty()) {
      if (const std::string other = shadowed_ref(repository_, ref); !other.empty())
        update.conflict = "its name could be mistaken for " + other;
    } else if (!is_branch(ref)) {
      update.conflict = "the host has another tag of that name";
    } else {
      is_wanted = TRY(classify_move(update));
    }
    if (is_wanted) repository_.updates.push_back(std::move(update));
    return {};
  }

  // False where there is nothing to apply.
  Result<bool> classify_move(RefUpdate& update) {
    if (update.base.empty() || !objects().run({"cat-file", "-e", update.base})) {
      // Both sides have made the branch.
      update.base = objects().ask({"merge-base", update.ours, update.theirs}).value_or("");
      repository_.base.set(update.ref, update.base);
    }
    const bool is_rewound =
        update.ours != update.base && TRY(objects().is_ancestor(update.ours, update.base));
    if (is_rewound && update.ref != repository_.own_ref()) {
      repository_.left_behind.push_back("its rewinding of " +
                                        describe_ref(repository_, update.ref));
      return false;
    }
    if (!is_rewound && TRY(host_has(update))) {
      repository_.settled[update.ref] = update.ours;
      return false;
    }
    const bool goes_on = TRY(objects().is_ancestor(update.base, update.ours));
    if (repository_.checked_out.contains(update.ref)) {
      update.conflict = "it is checked out in " + repository_.checked_out[update.ref];
      update.could_be_a_branch = true;
    } else if (update.theirs == update.base) {
      update.kind = goes_on ? UpdateKind::kAsItIs : UpdateKind::kRewrite;
    } else if (!goes_on) {
      update.conflict =
          concat("the host has other commits on it, up to ", update.theirs.substr(0, 10),
                 ", and the sandbox's do not follow on from where both began");
      update.could_be_a_branch = true;
    } else if (!TRY(objects().is_ancestor(update.base, update.theirs)) ||
               !TRY(objects().is_ancestor(update.theirs, update.ours))) {
      update.kind = UpdateKind::kReplay;
      if (replays_) TRY(replay(objects(), update));
    }
    return true;
  }

  void part_from_host(std::string reason) const {
    repository_.route = Repository::Route::kOtherBranch;
    repository_.why_other_branch = std::move(reason);
  }

  Result<> choose_route() {
    const auto& [base, ours, theirs] =
        std::tie(repository_.base, repository_.ours, repository_.theirs);
    const std::string branch = branch_in(ours.head);
    const RefUpdate* update = repository_.update_of(branch);
    const bool has_switched = ours.head != base.head;
    const bool host_has_stayed = theirs.head == base.head && theirs.commit() == base.commit();
    const bool lands_as_it_is = update != nullptr ? update->kind != UpdateKind::kReplay
                                                  : theirs.resolve(ours.head) == ours.commit();
    if (is_mid_rebase(repository_)) {
      part_from_host("a rebase is under way in the sandbox");
    } else if (ours.head == theirs.head) {
      if (update == nullptr || has_switched)
        repository_.shared_commit = update == nullptr ? ours.commit() : update->base;
    } else if (has_switched && host_has_stayed && lands_as_it_is &&
               !repository_.checked_out.contains(branch)) {
      repository_.route = Repository::Route::kSwitch;
    } else if (ours.commit() == theirs.commit()) {
      repository_.shared_commit = ours.commit();
    } else if (!has_switched || ours.commit() != base.commit() || theirs.head != base.head) {
      part_from_host(concat("the sandbox is on ", describe_head(ours.head), ", and the project on ",
                            ours.head.size() == theirs.head.size() && branch.empty()
                                ? "another"
                                : describe_head(theirs.head)));
    }
    if (repository_.shared_commit == base.commit() || repository_.objects == nullptr)
      repository_.shared_commit.clear();
    if (branch.empty() && has_switched && ours.commit() != theirs.commit())
      repository_.updates.push_back({.ref = "HEAD", .ours = ours.head, .result = ours.head});
    return {};
  }

  Result<> list_commits(RefUpdate& update) const {
    if (TRY(objects().ask({"cat-file", "-t", update.ours + "^{}"})) != "commit")
      return fail(update.ref + " is not a commit");
    const bool follows_base =
        update.kind == UpdateKind::kAsItIs || update.kind == UpdateKind::kReplay;
    const std::string range = concat(update.ours, "\n", repository_.host_boundary(),
                                     follows_base && is_branch(update.ref) && !update.theirs.empty()
                                         ? as_lines({update.base}, "^")
                                         : "");
    for (const std::string& line :
         split(TRY(objects().run({"log", "--stdin", "--format=%H %h %s"}, range)), '\n')) {
      update.commit_ids.emplace(cut(line, ' ').before);
      update.commits.emplace_back(cut(line, ' ').after);
    }
    return replays_ ? find_lfs_objects(repository_, range) : Result<>();
  }

  Repository& repository_;
  const Layer& project_;
  const HostGit& git_;
  bool replays_;
};

Result<PathSet> existing_among(const Quarantine& objects, const PathSet& names) {
  PathSet found;
  for (const std::string& line : split(
           TRY(objects.run({"cat-file", "--batch-check=%(objectname)"}, as_lines(names))), '\n')) {
    if (is_object_id(line)) found.insert(line);
  }
  return found;
}

}  // namespace

// A pack names no object: each gets its name from its content when the pack is indexed.
Result<> check_objects(Repository& repository, const HostGit& git, const PathSet& tips) {
  const Layer& layer = *repository.layer;
  const Quarantine raw = TRY(Quarantine::create(layer, git, repository.common));
  TRY(raw.add_unchecked_objects(layer, repository.common));
  // A base that was replayed or signed is in the sandbox alone.
  PathSet bases = {repository.base.commit()};
  PathSet remotes;
  for (const auto& [ref, object] : repository.ours.refs) {
    if (object == repository.base.value_of(ref)) continue;
    if (is_branch(ref)) bases.insert(repository.base.value_of(ref));
    if (ref.starts_with("refs/remotes/")) remotes.insert(object);
  }
  const std::string revisions =
      as_lines(tips) + as_lines(TRY(existing_among(raw, bases))) + repository.host_boundary();
  const std::string hash = TRY(raw.ask({"pack-objects", "--revs", "-q", "new"}, revisions));
  const Fd pack = TRY(raw.directory().open_regular(concat("new-", hash, ".pack")));
  if (!remotes.empty()) {
    const auto seen = raw.run({"rev-list", "--ignore-missing", "--stdin"},
                              as_lines(remotes) + repository.host_boundary());
    for (std::string& commit : split(seen.value_or(""), '\n'))
      repository.published.insert(std::move(commit));
  }

  auto clean = std::make_shared<Quarantine>(TRY(Quarantine::create(layer, git, repository.common)));
  TRY(clean->run_on_file({"index-pack", "--strict", "--stdin"}, pack.get()));
  TRY(clean->run({"rev-list", "--objects", "--quiet", "--stdin"}, revisions));
  repository.objects = std::move(clean);
  return {};
}

Result<> find_updates(Repository& repository, const Layer& project, const HostGit& git,
                      bool replays) {
  return UpdateFinder(repository, project, git, replays).run();
}

}  // namespace redoubt::workspace
