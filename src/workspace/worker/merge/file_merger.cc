#include "workspace/worker/merge/file_merger.h"

#include "workspace/worker/git/fast_import.h"

namespace redoubt::workspace {
namespace {

// As git's merge.renameLimit, past which it too stops looking.
constexpr size_t kMostRenameCandidates = 7000;
constexpr uint64_t kMostRenameBytes = 256 * kMiB;

}  // namespace

Result<const Quarantine*> FileMerger::quarantine() {
  if (!quarantine_) quarantine_.emplace(TRY(Quarantine::create(layer_, git_)));
  return &*quarantine_;
}

Result<std::map<std::string, std::string>> FileMerger::find_renames(const Files& deleted,
                                                                    const Files& added) {
  std::map<std::string, std::string> renames;
  if (deleted.empty() || added.empty() ||
      std::max(deleted.size(), added.size()) > kMostRenameCandidates) {
    return renames;
  }
  const Quarantine& repository = *TRY(quarantine());
  const FastImport import = TRY(FastImport::begin(repository));
  uint64_t bytes = 0;
  for (const auto& [branch, files] : {std::pair{"before", &deleted}, {"after", &added}}) {
    TRY(import.add_commit({.branch = branch}));
    for (const auto& [path, file] : *files) {
      const auto content = file.read(kMaxMergeSize);
      // Every empty file is like every other.
      if (!content || content->empty() || has_git_component(path)) continue;
      bytes += content->size();
      if (bytes > kMostRenameBytes) return renames;
      TRY(import.add_file(path, git_mode_of(file.entry), *content));
    }
  }
  TRY(import.finish());
  const Strings tokens =
      split(TRY(repository.run({"diff-tree", "-r", "-z", "-M", concat("-l", kMostRenameCandidates),
                                "--diff-filter=R", "--name-status", "before", "after"})),
            '\0');
  for (size_t i = 0; i + 2 < tokens.size(); i += 3) {
    if (deleted.contains(tokens[i + 1]) && added.contains(tokens[i + 2]))
      renames.emplace(tokens[i + 1], tokens[i + 2]);
  }
  return renames;
}

// The files are numbered, and the branches' names become the labels of the conflict markers.
Result<std::vector<FileMerger::Merged>> FileMerger::merge(const std::vector<Sides>& files) {
  std::vector<Merged> merged;
  if (files.empty()) return merged;
  const Quarantine& repository = *TRY(quarantine());
  const FastImport import = TRY(FastImport::begin(repository));
  for (const auto& [branch, side] :
       {std::pair{"base", &Sides::base}, {"yours", &Sides::host}, {"sandbox", &Sides::own}}) {
    TRY(import.add_commit({.branch = branch, .parent = side == &Sides::base ? "" : "base"}));
    for (size_t i = 0; i < files.size(); ++i)
      TRY(import.add_file(concat(i), "100644", files[i].*side));
  }
  TRY(import.finish());
  const TreeMerge result = TRY(merge_commits(repository, "yours", "sandbox"));
  Strings names;
  for (size_t i = 0; i < files.size(); ++i) names.push_back(concat(result.tree, ":", i));
  const PathSet conflicts(result.conflicts.begin(), result.conflicts.end());
  // git labels the base with its abbreviated id.
  const std::string label =
      result.is_clean ? "" : "\n||||||| " + TRY(repository.ask({"rev-parse", "--short", "base"}));
  for (std::string& text : TRY(repository.read_objects(names))) {
    const bool is_clean = !conflicts.contains(concat(merged.size()));
    merged.push_back(
        {is_clean ? std::move(text) : replace_all(text, label, "\n||||||| base"), is_clean});
  }
  return merged;
}

Result<TreeMerge> merge_commits(const Quarantine& quarantine, const std::string& ours,
                                const std::string& theirs) {
  // The tree, the paths in conflict and then, after an empty field, messages: only with a conflict.
  const auto output =
      quarantine.run({"merge-tree", "--write-tree", "-z", "--name-only", ours, theirs}, "", 1);
  if (!output && has_text(output.error().message, "usage:"))
    return fail("merging needs git 2.38 or later", "install a newer git");
  const std::string text = TRY(Result<std::string>(output));
  const Halves tree = cut(text, '\0');
  if (tree.before.empty()) return fail("git could not merge");
  const size_t end = tree.after.starts_with('\0') ? 0 : tree.after.find(std::string(2, '\0'));
  return TreeMerge{.tree = std::string(tree.before),
                   .conflicts = split(tree.after.substr(0, end), '\0'),
                   .is_clean = tree.after.empty()};
}

}  // namespace redoubt::workspace
