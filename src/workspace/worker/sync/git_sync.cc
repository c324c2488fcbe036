#include "workspace/worker/sync/git_sync.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/worker/git/trees.h"

namespace redoubt::workspace {
namespace {

PathSet all_refs(std::initializer_list<const RefState*> states) {
  PathSet refs;
  for (const RefState* state : states) {
    for (const auto& [ref, object] : state->refs) refs.insert(ref);
  }
  return refs;
}

}  // namespace

// Build output does not tie a sandbox to its branch.
bool GitSync::has_own_work(const std::vector<Change>& changes) const {
  const auto& [base, ours] = std::tie(repository_.base, repository_.ours);
  if (ours.head != base.head || ours.commit() != base.commit()) return true;
  Strings paths;
  std::string project;
  for (const Change& change : changes) {
    if (change.own.is_directory() || !is_within(change.path, repository_.work_tree)) continue;
    paths.push_back(relative_path(change.path, repository_.work_tree));
    project = change.layer->host().path();
  }
  return git_.ignored_among(join_path(project, repository_.work_tree), paths).size() < paths.size();
}

// As a pull or a reset does, and a commit of files that were saved earlier does not.
Result<bool> GitSync::brings_checked_out_files(const Strings& incoming) const {
  const RefState before =
      TRY(read_refs(*repository_.layer->baseline().snapshot(), repository_, git_));
  if (incoming.empty() || before.commit() == repository_.theirs.commit()) return false;
  const Quarantine objects = TRY(Quarantine::create(*repository_.layer, git_, repository_.common));
  const auto changes = changed_between(objects, before.commit(), repository_.theirs.commit());
  const PathSet paths(incoming.begin(), incoming.end());
  return !changes || std::ranges::any_of(*changes, [&](const TreeChange& change) {
    return paths.contains(join_path(repository_.work_tree, change.path));
  });
}

Result<std::string> GitSync::plan(const std::vector<Change>& own_changes, const Strings& incoming,
                                  bool is_automatic) {
  auto [base, ours, theirs] = std::tie(repository_.base, repository_.ours, repository_.theirs);
  base = TRY(read_base_refs(repository_, git_));
  ours = TRY(read_refs(*repository_.layer, repository_, git_));
  theirs = TRY(read_refs(later_, repository_, git_));
  if (ours.head.empty() || theirs.head.empty()) return std::string();
  if (is_mid_rebase(repository_)) return std::string("a rebase is under way in the sandbox");
  const std::string where = repository_.work_tree.empty() ? "the project" : repository_.work_tree;
  std::string parted = concat(where, " is on ", describe_head(theirs.head), ", and the sandbox ",
                              branch_in(ours.head).empty() && branch_in(theirs.head).empty()
                                  ? "on another"
                                  : "on " + describe_head(ours.head));

  if (theirs.head != ours.head && theirs.head != base.head) {
    // The user has switched. A submodule follows the project's commits by itself.
    follows_head_ = (!is_automatic || !repository_.work_tree.empty()) && !has_own_work(own_changes);
    return follows_head_ || theirs.commit() == base.commit() ? "" : parted;
  }
  if (theirs.head != ours.head) {
    // The sandbox has switched. The user's saves still fit a branch that it began at their commit.
    const bool is_own_branch = !branch_in(ours.head).empty() && base.resolve(ours.head).empty();
    if (!is_own_branch && ours.commit() != base.commit()) return parted;
  } else if (ours.commit() == base.resolve(ours.head) || ours.commit() == theirs.commit()) {
    return std::string();
  }
  const bool has_diverged = theirs.commit() != base.resolve(theirs.head);
  if (is_automatic && has_diverged && TRY(brings_checked_out_files(incoming)))
    return concat(where, " and the sandbox each have commits that the other has not");
  return std::string();
}

// The branches that must not move, since their files in the sandbox would not move with them.
PathSet GitSync::pinned_branches() const {
  const auto& [base, ours, theirs] =
      std::tie(repository_.base, repository_.ours, repository_.theirs);
  PathSet pinned = {"refs/stash"};
  if (!follows_head_ && ours.head != theirs.head)
    pinned.insert({branch_in(ours.head), branch_in(base.head)});
  for (const AddedWorkTree& added : find_added_work_trees(*repository_.layer, repository_.common)) {
    const GitPlace place{repository_.layer, repository_.common, added.own};
    pinned.insert(branch_in(read_refs(*repository_.layer, place, git_).value_or(RefState()).head));
  }
  return pinned;
}

std::map<std::string, std::string> GitSync::carry_out(std::vector<PathError>& clashes) const {
  const auto& [base, ours, theirs] =
      std::tie(repository_.base, repository_.ours, repository_.theirs);
  const bool is_usable = !ours.head.empty() && !theirs.head.empty();
  const PathSet pinned = pinned_branches();
  const PathSet refs = all_refs({&base, &theirs});
  RefState wanted = ours;
  if (follows_head_) wanted.head = theirs.head;
  for (const std::string& ref : refs) {
    const std::string host = theirs.value_of(ref);
    if (!is_usable || !ref.starts_with("refs/") || is_within(ref, "refs/redoubt") ||
        pinned.contains(ref) || host == base.value_of(ref) || host == ours.value_of(ref)) {
      continue;
    }
    if (ours.value_of(ref) == base.value_of(ref)) {
      wanted.set(ref, host);
    } else if (ref.starts_with("refs/heads/") && !host.empty()) {
      clashes.push_back({describe_ref(repository_, ref),
                         "the host has other commits on it, up to " + host.substr(0, 10)});
    }
  }
  if (wanted.head != ours.head || wanted.refs != ours.refs) {
    if (const auto written = write(wanted); !written) {
      clashes.push_back(
          {repository_.on_host(), "cannot bring in its refs: " + written.error().message});
      wanted = read_refs(*repository_.layer, repository_, git_).value_or(ours);
    }
  }
  std::map<std::string, std::string> exceptions;
  if (wanted.head != theirs.head && base.head != theirs.head) exceptions["HEAD"] = base.head;
  for (const std::string& ref : refs) {
    const bool has_caught_up =
        ref.starts_with("refs/") && wanted.value_of(ref) == theirs.value_of(ref);
    if (!has_caught_up && base.value_of(ref) != theirs.value_of(ref))
      exceptions[ref] = base.value_of(ref);
  }
  return exceptions;
}

Result<> GitSync::put_text(const std::string& path, std::string_view text) const {
  return writer_.put(path, TRY(repository_.layer->keep_in_scratch(text, 0644)));
}

// As a fetch would: one pack with what the sandbox lacks, however the host stores it.
Result<> GitSync::write_objects(const Quarantine& quarantine, const RefState& wanted) const {
  std::string range;
  for (const auto& [ref, object] : wanted.refs) {
    if (object != repository_.ours.value_of(ref)) range += object + "\n";
  }
  if (wanted.head != repository_.ours.head && is_object_id(wanted.head))
    range += wanted.head + "\n";
  if (range.empty()) return {};
  std::string known = repository_.ours.commit() + "\n";
  for (const auto& [ref, object] : repository_.ours.refs) known += object + "\n";
  for (const std::string& line :
       split(TRY(quarantine.run({"cat-file", "--batch-check=%(objectname)"}, known)), '\n')) {
    if (is_object_id(line)) range += concat("^", line, "\n");
  }
  const std::string hash = TRY(quarantine.ask({"pack-objects", "--revs", "-q", "pack"}, range));
  for (const char* extension : {".pack", ".idx"}) {
    const std::string name = concat("pack-", hash, extension);
    TRY(writer_.put(join_path(repository_.common, "objects/pack/" + name),
                    TRY(Version::in(quarantine.directory(), name))));
  }
  return {};
}

// What the sandbox has staged stays staged, unless the new commit changes the same file.
Result<> GitSync::write_index(const Quarantine& quarantine, const std::string& commit) const {
  const std::string old_commit = repository_.ours.commit();
  if (commit == old_commit || commit.empty()) return {};
  const std::string path = join_path(repository_.own, "index");
  const Directory& place = quarantine.directory();
  TRY(place.replace("index", repository_.layer->text_at(path, 1024 * kMiB)));
  if (old_commit.empty() || !quarantine.run({"read-tree", "-m", "-i", old_commit, commit})) {
    if (!quarantine.run({"read-tree", "--reset", "-i", commit})) {
      TRY(place.remove("index"));
      TRY(quarantine.run({"read-tree", commit}));
    }
  }
  return writer_.put(path, TRY(Version::in(place, "index")).with_mode(0644));
}

Result<> GitSync::write_ref_files(const RefState& wanted) const {
  const RefState& ours = repository_.ours;
  PathSet deleted;
  for (const auto& [ref, object] : ours.refs) {
    if (!wanted.refs.contains(ref)) deleted.insert(ref);
  }
  const std::string packed = join_path(repository_.common, "packed-refs");
  if (!deleted.empty() && repository_.layer->at(packed).exists()) {
    std::string kept;
    bool is_deleted = false;
    // A line that begins with "^" belongs to the tag before it.
    for (const std::string& line : split(repository_.layer->text_at(packed, 256 * kMiB), '\n')) {
      if (!line.starts_with('^')) is_deleted = deleted.contains(std::string(cut(line, ' ').after));
      if (!is_deleted) kept += line + "\n";
    }
    TRY(put_text(packed, kept));
  }
  for (const std::string& ref : deleted)
    TRY(writer_.put(join_path(repository_.common, ref), Version()));
  for (const auto& [ref, object] : wanted.refs) {
    if (object != ours.value_of(ref))
      TRY(put_text(join_path(repository_.common, ref), object + "\n"));
  }
  return wanted.head == ours.head
             ? Result<>()
             : put_text(join_path(repository_.own, "HEAD"), wanted.head + "\n");
}

// `branch`, unless it is empty, is what HEAD is to name.
Result<> GitSync::write_reftable(const Quarantine& quarantine, const std::string& directory,
                                 const std::string& commands, const std::string& branch) const {
  const Layer& layer = *repository_.layer;
  TRY(quarantine.add_reftable(layer, directory));
  if (!commands.empty()) TRY(quarantine.run({"update-ref", "--no-deref", "--stdin"}, commands));
  if (!branch.empty()) TRY(quarantine.run({"symbolic-ref", "HEAD", branch}));
  const DiskTree made(quarantine.directory());
  const std::string place = join_path(directory, "reftable");
  // The list comes last, and the tables that it no longer names are left for git to remove.
  Strings names = split(made.text_at("reftable/tables.list", kMiB), '\n');
  std::erase_if(names,
                [&](const std::string& name) { return layer.at(join_path(place, name)).exists(); });
  names.emplace_back("tables.list");
  for (const std::string& name : names)
    TRY(writer_.put(join_path(place, name), made.at("reftable/" + name).with_mode(0644)));
  return {};
}

Result<> GitSync::write(const RefState& wanted) const {
  const Layer& layer = *repository_.layer;
  Quarantine quarantine = TRY(Quarantine::create(layer, git_, repository_.common));
  TRY(quarantine.borrow_from(later_, repository_.common));
  TRY(quarantine.add_unchecked_objects(layer, repository_.common));
  TRY(write_objects(quarantine, wanted));
  TRY(write_index(quarantine, wanted.commit()));
  if (!repository_.uses_reftable()) return write_ref_files(wanted);

  std::string commands;
  for (const std::string& ref : all_refs({&wanted, &repository_.ours})) {
    const std::string object = wanted.value_of(ref);
    if (object != repository_.ours.value_of(ref))
      commands +=
          object.empty() ? concat("delete ", ref, "\n") : concat("update ", ref, " ", object, "\n");
  }
  TRY(write_reftable(quarantine, repository_.common, commands, ""));
  if (wanted.head == repository_.ours.head) return {};
  return write_reftable(quarantine, repository_.own,
                        is_object_id(wanted.head) ? concat("update HEAD ", wanted.head, "\n") : "",
                        branch_in(wanted.head));
}

}  // namespace redoubt::workspace
