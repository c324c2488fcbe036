#include "workspace/worker/review/summaries.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/host_run_files.h"
#include "workspace/worker/merge/file_merger.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kEnvironmentReason =
    "a Python environment, whose start-up files and links your python would follow";

// What `python -m venv`, uv and pip put there. Anything else is listed, since a sandbox can make
// any new directory look like an environment.
bool is_part_of_environment(const std::string& inner) {
  constexpr std::string_view kTopNames[] = {
      "bin",        "include",      "lib", "lib64", "share", "pyvenv.cfg",
      ".gitignore", "CACHEDIR.TAG", "etc", ".lock", ""};
  return contains(kTopNames, cut(inner, '/').before) && !has_text("/" + inner + "/", "/.git/") &&
         (is_among_dependencies(inner) || !has_text(inner, "/") || why_held(inner).empty());
}

bool is_in_new_repository(const Change& change) {
  return base_name(change.ignored_with) == ".git";
}

}  // namespace

void mark_ignored(std::vector<Change>& changes, const Layer& project, const HostGit& git) {
  const std::string& root = project.host().path();
  if (find_git_directories(root).common.empty()) return;
  mark_ignored(changes, &project,
               {[&](const Strings& paths) { return git.ignored_among(root, paths); },
                [&](const Strings& paths) { return git.tracked_among(root, paths); }});
}

void mark_ignored(std::vector<Change>& changes, const Layer* layer, const IgnoreRules& rules) {
  const auto may_be_summarised = [&](const Change& change) {
    return change.layer == layer && change.hold.empty() && !is_in_new_repository(change) &&
           (change.conflict.empty() || change.is_on_other_branch) &&
           !(change.host.is_link() && change.result.is_directory());
  };
  PathSet asked;
  for (const Change& change : changes) {
    if (!may_be_summarised(change)) continue;
    asked.insert(change.result.is_directory() ? change.path + "/" : change.path);
    for (std::string above = parent_path(change.path); !above.empty(); above = parent_path(above)) {
      if (!asked.insert(above + "/").second) break;
    }
  }
  const PathSet ignored = rules.ignored_among({asked.begin(), asked.end()});
  Strings on_host;
  for (Change& change : changes) {
    if (ignored.empty() || !may_be_summarised(change)) continue;
    if (ignored.contains(change.path)) change.ignored_with = change.path;
    for (std::string at = change.path; !at.empty(); at = parent_path(at)) {
      if (ignored.contains(at + "/")) change.ignored_with = at;
    }
    if (!change.ignored_with.empty() && change.host.exists()) on_host.push_back(change.path);
  }
  const PathSet tracked = rules.tracked_among(on_host);
  for (Change& change : changes) {
    if (!may_be_summarised(change) || change.ignored_with.empty()) continue;
    if (tracked.contains(change.path)) {
      change.ignored_with.clear();
    } else if (change.result.is_file() && (change.result.entry.mode & 0111) != 0) {
      change.remark = "an executable that git ignores";
    }
  }
}

void mark_python_environments(std::vector<Change>& changes, const Layer* layer, const Tree& view) {
  std::string top;
  for (Change& change : changes) {
    if (change.layer != layer) continue;
    if (top.empty() || !is_within(change.path, top)) {
      const bool is_new = change.own.is_directory() && !change.base.exists();
      top = is_new && view.at(change.path + "/pyvenv.cfg").is_file() ? change.path : "";
    }
    if (top.empty()) continue;
    change.group = top;
    if (!is_part_of_environment(relative_path(change.path, top))) continue;
    change.ignored_with = top;
    change.hold = kEnvironmentReason;
  }
}

void mark_renames(std::vector<Change>& changes, const Layer& project, const HostGit& git) {
  FileMerger::Files deleted;
  FileMerger::Files added;
  std::map<std::string, Change*> by_path;
  for (Change& change : changes) {
    if (change.layer != &project || !change.ignored_with.empty() ||
        project.is_hidden(change.path) || !dependency_tree_of(change.path).empty()) {
      continue;
    }
    if (change.before().is_file() && !change.after().exists())
      deleted.emplace(change.path, change.before());
    if (!change.before().exists() && change.after().is_file())
      added.emplace(change.path, change.after());
    by_path.emplace(change.path, &change);
  }
  const auto renames = FileMerger(project, git).find_renames(deleted, added);
  if (!renames) return;
  for (const auto& [from, to] : *renames) {
    by_path.at(from)->renamed_to = to;
    by_path.at(to)->renamed_from = from;
  }
}

}  // namespace redoubt::workspace
