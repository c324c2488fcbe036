#include "workspace/worker/git/replay.h"

#include "base/unicode.h"
#include "workspace/worker/git/trees.h"
#include "workspace/worker/merge/file_merger.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMostReplayed = 1000;

// A signature would no longer hold, so only these headers are kept.
Result<std::string> write_commit(const Quarantine& objects, const std::string& tree,
                                 const Strings& parents, std::string_view model,
                                 std::string_view message) {
  std::string text = concat("tree ", tree, "\n");
  for (const std::string& parent : parents) text += concat("parent ", parent, "\n");
  for (const char* name : {"author", "committer", "encoding"}) {
    if (const std::string value = commit_header(model, name); !value.empty())
      text += concat(name, " ", value, "\n");
  }
  return objects.ask({"hash-object", "-t", "commit", "-w", "--stdin"}, concat(text, "\n", message));
}

std::string_view message_of(std::string_view commit) {
  return commit.substr(std::min(commit.find("\n\n"), commit.size() - 2) + 2);
}

// Gives the paths in conflict, or nothing where the result has been set.
Result<std::optional<Strings>> replay_each(const Quarantine& objects, RefUpdate& update) {
  const Strings lines =
      split(TRY(objects.run({"rev-list", "--reverse", "--topo-order", "--parents", update.ours,
                             "^" + update.base, "^" + update.theirs})),
            '\n');
  Strings names = {update.theirs};
  for (const std::string& line : lines) {
    const Strings ids = split(line, ' ');
    if (ids.size() != 2 || lines.size() > kMostReplayed) return Strings();
    names.insert(names.end(), ids.begin(), ids.end());
  }
  const Strings commits = TRY(objects.read_objects(names));
  std::string tip = update.theirs;
  std::string tree = commit_header(commits[0], "tree");
  for (size_t i = 1; i < names.size(); i += 2) {
    // git merges from the common ancestor, so the tip's tree gets the commit's own parent.
    const std::string onto = TRY(write_commit(objects, tree, {names[i + 1]}, commits[i], "onto\n"));
    const TreeMerge merged = TRY(merge_commits(objects, onto, names[i]));
    if (!merged.is_clean) return merged.conflicts;
    const bool was_empty =
        commit_header(commits[i], "tree") == commit_header(commits[i + 1], "tree");
    if (merged.tree == tree && !was_empty) continue;
    tree = merged.tree;
    tip = TRY(write_commit(objects, tree, {tip}, commits[i], message_of(commits[i])));
  }
  update.result = tip;
  return std::nullopt;
}

// A merge would bring back the commits that the host has dropped.
Result<bool> merge_whole(const Quarantine& objects, RefUpdate& update) {
  if (!TRY(objects.is_ancestor(update.base, update.theirs))) return false;
  const TreeMerge merged = TRY(merge_commits(objects, update.theirs, update.ours));
  if (!merged.is_clean) return false;
  update.result = TRY(write_commit(objects, merged.tree, {update.theirs, update.ours},
                                   TRY(objects.read_objects({update.ours}))[0],
                                   "Merge the sandbox's commits\n"));
  return true;
}

}  // namespace

Result<> replay(const Quarantine& objects, RefUpdate& update) {
  const auto conflicts = replay_each(objects, update);
  if (conflicts && (!*conflicts || TRY(merge_whole(objects, update)))) return {};
  update.could_be_a_branch = true;
  update.conflict = concat("the host has other commits on it, up to ", update.theirs.substr(0, 10));
  if (!conflicts) {
    update.conflict += concat(" (not replayed: ", conflicts.error().message, ")");
  } else if (!(*conflicts)->empty()) {
    update.conflict += ", which conflict in " + command_line(**conflicts);
  }
  return {};
}

}  // namespace redoubt::workspace
