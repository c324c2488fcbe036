#include "workspace/worker/review/review.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/git_names.h"
#include "workspace/host_run_files.h"
#include "workspace/open_files.h"
#include "workspace/worker/git/fast_import.h"
#include "workspace/worker/git/stray_work.h"
#include "workspace/worker/git/trees.h"
#include "workspace/worker/git/updates.h"
#include "workspace/worker/merge/databases.h"
#include "workspace/worker/merge/merge_changes.h"
#include "workspace/worker/review/holds.h"
#include "workspace/worker/review/summaries.h"

namespace redoubt::workspace {
namespace {

// Of a new repository, git's bookkeeping is not worth reading. Anything else there is: a sandbox
// can make any directory look like a repository.
bool is_repository_filler(const Change& change, const std::string& git_directory) {
  const std::string inner = relative_path(change.path, git_directory);
  const std::string_view usual_hold =
      base_name(git_directory) == ".git" ? why_held(change.path) : kRepositoryReason;
  if (change.host.exists() || change.hold != usual_hold || !why_held(inner).empty()) return false;
  if (change.result.is_directory()) return is_gits_own_name(cut(inner, '/').before);
  return change.result.is_file() && is_git_bookkeeping(inner);
}

Result<> judge(Change& change, const Layer& project, Holds& holds) {
  const Version& result = change.result;
  change.fingerprint = TRY(result.fingerprint());
  if (change.layer != &project) {
    change.hold = why_held(".git/" + change.path);
    if (change.layer->is_or_was_hidden(change.path)) change.hold += concat("; ", kHiddenReason);
    return {};
  }
  const std::string target = result.is_link() ? TRY(result.read(SIZE_MAX)) : "";
  // A sandbox that could not be frozen must not have one link judged and another applied.
  if (result.is_link()) change.fingerprint = result.cached_fingerprint = link_fingerprint(target);
  // A bare directory runs nothing, unless it is what makes its parent a repository.
  const auto git_directory = holds.git_directory_around(change.path);
  const bool is_bare_directory = (result.is_directory() || !result.exists()) &&
                                 (change.host.is_directory() || !change.host.exists());
  if (!is_bare_directory || git_directory)
    change.hold = holds.reason_for(change.path, result.is_link() ? &target : nullptr);
  if (git_directory && !git_directory->empty() && !project.host().has(*git_directory + "/HEAD") &&
      is_repository_filler(change, *git_directory)) {
    change.ignored_with = *git_directory;
  }
  if (result.exists() && !is_bare_directory) change.remark = why_noteworthy(change.path);
  return {};
}

// A program that has the file open would go on writing to the one that is replaced.
void mark_files_in_use(std::vector<Change>& changes, const HostGit& git) {
  const auto in_use = [&](const Directory& host, const std::string& path) {
    return "in use by " + git.look_up(HostServices::Fact::kUserOfFile, host.path_of(path)).at(0);
  };
  std::map<std::string, std::string> groups;
  for (Change& change : changes) {
    const Directory& host = change.layer->host();
    if (!change.host.is_file() || !is_open_elsewhere(host, change.path, change.is_database))
      continue;
    const std::string reason = in_use(host, change.path);
    change.conflict = change.conflict.empty() ? reason : concat(change.conflict, ", and ", reason);
    change.marked = {};
    if (change.is_database) groups.emplace(change.group, reason);
  }
  for (Change& change : changes) {
    if (!change.is_database || !change.conflict.empty()) continue;
    const Directory& host = change.layer->host();
    if (!groups.contains(change.group) && is_open_elsewhere(host, change.group, true))
      groups.emplace(change.group, in_use(host, change.group));
    if (groups.contains(change.group)) change.conflict = "its database is " + groups[change.group];
  }
}

class LayerReviewer {
 public:
  LayerReviewer(LayerList& layers, const HostGit& git, ReviewDepth depth)
      : layers_(layers),
        project_(*layers.at(0)),
        git_(git),
        depth_(depth),
        review_{.project = &project_} {}

  Result<Review> run(const Strings& policy_files) {
    TRY(find_all());
    open_repositories();
    if (TRY(adopt_shared_commits())) TRY(find_all());
    for (size_t i = 0; i < layers_.size(); ++i) compare(*layers_[i], found_[i]);
    if (depth_ == ReviewDepth::kSummary) return std::move(review_);

    const auto holds = std::make_shared<Holds>(project_, git_, policy_files);
    review_.needs_trust = [holds](const std::string& path, const std::string* link_target) {
      // Checking out a file named HEAD could make a repository of its directory.
      return base_name(path) == "HEAD" || !holds->reason_for(path, link_target).empty();
    };
    for (Repository& repository : review_.repositories) {
      if (!repository.problem.empty()) continue;
      note_problem(repository,
                   check_commit_paths(repository, project_, review_.changes).and_then([&] {
                     return find_held_paths(repository, review_.needs_trust);
                   }));
    }
    mark_files_in_use(review_.changes, git_);
    for (Change& change : review_.changes) TRY(judge(change, project_, *holds));
    mark_ignored(review_.changes, project_, git_);
    mark_python_environments(review_.changes, &project_, project_);
    mark_renames(review_.changes, project_, git_);
    return std::move(review_);
  }

 private:
  Result<> find_all() {
    found_.clear();
    for (const auto& layer : layers_) {
      const ChangeFilter filter{layer.get() == &project_ ? skipped_work_trees(layers_) : PathSet(),
                                depth_ == ReviewDepth::kLive};
      found_.push_back(TRY(find_changes(*layer, filter)));
    }
    return {};
  }

  // The files are still applied, as they would be without a repository.
  static void note_problem(Repository& repository, const Result<>& step) {
    if (step) return;
    repository.problem = step.error().message;
    repository.shared_commit.clear();
    repository.commit_paths.clear();
    if (repository.route == Repository::Route::kSwitch)
      repository.route = Repository::Route::kSameBranch;
  }

  // Those that the sandbox has written in, and those whose work trees it has changed.
  void open_repositories() {
    std::map<std::string, Repository> all;
    const auto add = [&](Repository repository) {
      all.emplace(repository.on_host(), std::move(repository));
    };
    PathSet directories;
    for (const Change& change : found_[0].pending) directories.insert(parent_path(change.path));
    for (const std::string& directory : directories) {
      if (auto repository = repository_at(layers_, directory)) add(std::move(*repository));
    }
    for (size_t i = 0; i < layers_.size(); ++i) {
      for (const auto& [directory, refs] : layers_[i]->baseline().refs) {
        if (!refs.empty()) found_[i].git_directories.insert(directory);
      }
      for (const std::string& directory : found_[i].git_directories)
        add(repository_in(layers_, *layers_[i], directory, git_));
    }
    for (auto& [directory, repository] : all) {
      if (!has_moved(repository, git_)) continue;
      note_problem(repository, read_sides(repository, git_).and_then([&, &one = repository] {
        return find_updates(one, project_, git_, depth_ != ReviewDepth::kSummary);
      }));
      review_.repositories.push_back(std::move(repository));
    }
  }

  Result<bool> adopt_shared_commits() {
    bool has_adopted = false;
    for (const Repository& repository : review_.repositories) {
      if (repository.shared_commit.empty()) continue;
      TRY(adopt_commit(project_, repository, repository.base.commit(), repository.shared_commit));
      has_adopted = true;
    }
    return has_adopted;
  }

  void compare(Layer& layer, LayerChanges& found) {
    for (Change& change : found.pending) {
      const Repository* repository = review_.repository_of(change);
      change.is_on_other_branch =
          repository != nullptr && repository->route == Repository::Route::kOtherBranch;
    }
    const DiskTree host(layer.host());
    compare_with_host(found, host);
    if (depth_ != ReviewDepth::kSummary) {
      group_databases(found, layer, host);
      merge_changes(found, layer, host, git_);
    }
    for (Change& change : found.pending) {
      change.name = &layer == &project_ ? change.path : layer.host().path_of(change.path);
      review_.changes.push_back(std::move(change));
    }
    std::ranges::move(found.settled, std::back_inserter(review_.settled));
    std::ranges::move(found.left_out, std::back_inserter(review_.left_out));
  }

  LayerList& layers_;
  Layer& project_;
  const HostGit& git_;
  ReviewDepth depth_;
  std::vector<LayerChanges> found_;
  Review review_;
};

}  // namespace

PathSet skipped_work_trees(LayerList& layers) {
  const auto main = repository_at(layers, "");
  return main ? work_trees_within(*layers[0], find_added_work_trees(*main->layer, main->common))
              : PathSet();
}

Result<Review> review_layers(LayerList& layers, const HostGit& git, const Strings& policy_files,
                             ReviewDepth depth) {
  return LayerReviewer(layers, git, depth).run(policy_files);
}

bool Review::is_empty() const {
  const auto has_pending = [](const Repository& repository) {
    return repository.has_pending() || !repository.problem.empty();
  };
  return file_count() == 0 && std::ranges::none_of(repositories, has_pending) &&
         std::ranges::none_of(left_out, &LeftOut::may_be_work) &&
         (elsewhere.empty() || !keeps_for_elsewhere);
}

size_t Review::file_count() const {
  return std::ranges::count(changes, false, &Change::implied);
}

size_t Review::commit_count() const {
  PathSet commits;
  for (const Repository& repository : repositories) {
    for (const RefUpdate& update : repository.updates) {
      if (update.kind != RefUpdate::Kind::kKeep)
        commits.insert(update.commit_ids.begin(), update.commit_ids.end());
    }
  }
  return commits.size();
}

const Repository* Review::repository_of(const Change& change) const {
  if (change.layer != project || (has_text(change.path, ".git") && has_git_component(change.path)))
    return nullptr;
  const Repository* found = nullptr;
  for (const Repository& repository : repositories) {
    if (is_within(change.path, repository.work_tree) &&
        (found == nullptr || repository.work_tree.size() > found->work_tree.size())) {
      found = &repository;
    }
  }
  return found;
}

bool is_selected(const Strings& paths, const std::string& name) {
  const auto covers = [&](const std::string& path) {
    return is_within(name, path) && path.starts_with('/') == name.starts_with('/');
  };
  return paths.empty() || std::ranges::any_of(paths, covers);
}

Strings with_groups(const Review& review, Strings paths) {
  PathSet groups;
  for (const Change& change : review.changes) {
    if (!paths.empty() && !change.group.empty() && is_selected(paths, change.name))
      groups.insert(change.group);
  }
  for (const Change& change : review.changes) {
    if (groups.contains(change.group) && !is_selected(paths, change.name))
      paths.push_back(change.name);
  }
  return paths;
}

}  // namespace redoubt::workspace
