#include "workspace/worker/git/import.h"

#include <algorithm>

#include "base/path.h"
#include "base/unicode.h"

namespace redoubt::workspace {
namespace {

// `git submodule update` checks out any commit that is there by then, even one that waits.
bool submodule_has_accepted(const HostGit& git, const std::string& work_tree, PathSet commits,
                            const PathSet& landing) {
  std::erase_if(commits, [&](const std::string& commit) { return landing.contains(commit); });
  if (commits.empty()) return true;
  const std::string directory = git.directories_of(work_tree).own;
  if (directory.empty()) return false;
  const Strings query = {"--git-dir=.", "rev-list",   "--max-count=1", "--stdin",  "--not",
                         "HEAD",        "--branches", "--tags",        "--remotes"};
  const auto strangers =
      git.run_with_input(directory, query, join({commits.begin(), commits.end()}, "\n"));
  return strangers && strangers->empty();
}

class ImportPlanner {
 public:
  ImportPlanner(const Repository& repository, const HostGit& git, const ImportTerms& terms)
      : repository_(repository), git_(git), terms_(terms), directory_(repository.on_host()) {}

  ImportPlan run() {
    for (const RefUpdate& update : repository_.updates) find_obstacle(update);
    const bool is_switch = repository_.route == Repository::Route::kSwitch;
    const bool moves_head = plan_work_tree(is_switch);
    const std::string checked_out = branch_in(repository_.theirs.head);
    if (!moves_head && repository_.update_of(checked_out) != nullptr) {
      obstacles_.emplace(checked_out, Obstacle{concat("the sandbox has gone on to ",
                                                      describe_head(repository_.ours.head)),
                                               true});
    }
    if (!moves_head) obstacles_.emplace("HEAD", Obstacle{plan_.files_wait, true});
    for (const RefUpdate& update : repository_.updates) plan_update(update);
    for (const auto& [ref, object] : repository_.settled) settle(ref, object, object);

    const std::string own = repository_.own_ref();
    plan_.lands_apart = repository_.route == Repository::Route::kOtherBranch && own != "HEAD" &&
                        !obstacles_.contains(own) && !is_mid_rebase(repository_);
    if (moves_head && is_switch) {
      plan_.steps.push_back({directory_, "HEAD", repository_.theirs.head, repository_.ours.head});
      if (own != "HEAD") plan_.landed.push_back("now on " + describe_ref(repository_, own));
    }
    if ((moves_head && is_switch) || plan_.lands_apart || !repository_.shared_commit.empty() ||
        repository_.ours.head == repository_.theirs.head) {
      plan_.new_bases["HEAD"] = repository_.ours.head;
    }
    return std::move(plan_);
  }

 private:
  struct Obstacle {
    std::string reason;
    bool could_be_a_branch = false;
  };

  // Gives those that lack it.
  Strings ask_for_trust(Strings paths) {
    std::erase_if(paths, terms_.is_trusted);
    plan_.paths_to_trust.insert(plan_.paths_to_trust.end(), paths.begin(), paths.end());
    return paths;
  }

  void find_obstacle(const RefUpdate& update) {
    const std::string name = describe_ref(repository_, update.ref);
    for (const auto& [path, commits] : update.gitlinks) {
      if (terms_.is_trusted(path) ||
          submodule_has_accepted(git_, join_path(terms_.project, path), commits, terms_.landing)) {
        continue;
      }
      obstacles_[update.ref] = {
          concat("it points ", shell_word(path), " at a commit that has not landed")};
      plan_.paths_to_trust.push_back(path);
    }
    if (const Strings untrusted = ask_for_trust(update.held_paths); !untrusted.empty())
      obstacles_[update.ref] = {"its commits touch " + command_line(untrusted)};
    if (obstacles_.contains(update.ref)) untrusted_.insert(update.ref);
    if (!update.conflict.empty()) {
      obstacles_[update.ref] = {update.conflict, update.could_be_a_branch};
    } else if (update.kind == RefUpdate::Kind::kRewrite && !contains(terms_.rewrites, name)) {
      obstacles_.emplace(update.ref, Obstacle{"it rewrites commits that you have", true});
      plan_.branches_to_rewrite.push_back(name);
    }
  }

  std::string obstacle_to_switch() {
    const Strings untrusted = ask_for_trust(repository_.head_held_paths);
    if (!untrusted.empty()) {
      untrusted_.insert("HEAD");
      return "the switch changes " + command_line(untrusted);
    }
    if (!repository_.head_conflict.empty()) return repository_.head_conflict;
    const std::string& current = repository_.theirs.head;
    if (!branch_in(current).empty()) return {};
    std::string range = current + "\n";
    for (const auto& [ref, object] : repository_.theirs.refs) range += concat("^", object, "\n");
    if (const std::string next = repository_.ours.commit(); !next.empty())
      range += concat("^", next, "\n");
    const auto stranded = repository_.objects->run({"rev-list", "--max-count=1", "--stdin"}, range);
    return stranded && stranded->empty() ? "" : "the host's HEAD has commits that are on no branch";
  }

  // The index follows HEAD, whether HEAD moves to another branch or its branch moves on.
  std::string follow_with_index(const std::string& commit) {
    const GitStep index{directory_, "index", repository_.theirs.commit(), commit};
    if (index.from == index.to) return {};
    if (!terms_.missing_files.empty())
      return "its commits change files that are not applied: " + command_line(terms_.missing_files);
    if (auto fits = store_objects(repository_, {index}, git_).and_then([&] {
          return try_out(index, git_);
        });
        !fits)
      return concat("what is staged on the host is in its way (", fits.error().message, ")");
    plan_.steps.push_back(index);
    return {};
  }

  // Whether the host's HEAD, or its branch, moves.
  bool plan_work_tree(bool is_switch) {
    const std::string own = repository_.own_ref();
    const std::string name = describe_ref(repository_, own);
    const RefUpdate* update = repository_.update_of(own);
    if (repository_.route == Repository::Route::kOtherBranch) {
      plan_.files_wait = repository_.why_other_branch;
      return false;
    }
    if (!is_switch && (update == nullptr || repository_.ours.head != repository_.theirs.head))
      return false;
    std::string obstacle = is_switch ? obstacle_to_switch() : "";
    if (!obstacles_.contains(own)) {
      if (obstacle.empty())
        obstacle = follow_with_index(is_switch ? repository_.ours.commit() : update->result);
      if (obstacle.empty()) return true;
      if (is_switch && own != "HEAD") {
        plan_.waiting.push_back(concat("not switched to ", name, ": ", obstacle));
      } else {
        obstacles_[own] = {obstacle, true};
      }
    }
    // A new branch at the host's own commit brings no other files with it.
    const bool has_same_tree =
        !is_switch || repository_.ours.commit() == repository_.theirs.commit();
    if (!terms_.is_live || !has_same_tree)
      plan_.files_wait = concat("they go with the commits of ", name);
    return false;
  }

  void move_own_ref(const std::string& ref, const std::string& to) {
    const std::string from = repository_.theirs.value_of(ref);
    if (from != to && ref != branch_in(repository_.theirs.head) &&
        !repository_.checked_out.contains(ref))
      plan_.steps.push_back({directory_, ref, from, to});
  }

  void settle(const std::string& ref, const std::string& ours, const std::string& result) {
    plan_.new_bases[ref] = ours;
    const auto& landed = repository_.layer->baseline().landed;
    const std::string other_id = landed.contains(ours) ? landed.at(ours) : ours;
    for (const std::string& place :
         {waiting_ref(terms_.sandbox, ref), waiting_branch(terms_.sandbox, ref)}) {
      if (contains(std::array{ours, result, other_id}, repository_.theirs.value_of(place)))
        move_own_ref(place, "");
    }
  }

  void park(const RefUpdate& update, const Obstacle& obstacle) {
    const std::string name = describe_ref(repository_, update.ref);
    if (terms_.is_live) {
      plan_.waiting.push_back(concat(name, " waits: ", obstacle.reason));
      return;
    }
    const std::string place = waiting_ref(terms_.sandbox, update.ref);
    const std::string branch = waiting_branch(terms_.sandbox, update.ref);
    const std::string on_branch = repository_.theirs.value_of(branch);
    move_own_ref(place, update.ours);
    plan_.waiting.push_back(concat(name, " waits as ", place, ": ", obstacle.reason));
    // The user may have committed on the branch that an earlier apply made.
    if (!obstacle.could_be_a_branch || untrusted_.contains(update.ref) ||
        (!on_branch.empty() && on_branch != repository_.theirs.value_of(place))) {
      return;
    }
    move_own_ref(branch, update.ours);
    const std::string word = shell_word(relative_path(branch, "refs/heads"));
    const bool would_bring_back =
        !update.base.empty() && !update.theirs.empty() &&
        !repository_.objects->is_ancestor(update.base, update.theirs).value_or(true);
    std::string line = concat("its commits are on the branch ", word);
    if (update.kind != RefUpdate::Kind::kRewrite &&
        (!update.theirs.empty() || update.ref == "HEAD")) {
      line += concat(
          "; to take them: git ",
          repository_.work_tree.empty() ? ""
                                        : concat("-C ", shell_word(repository_.work_tree), " "),
          would_bring_back ? concat("cherry-pick ", update.base.substr(0, 10), "..") : "merge ",
          word);
    }
    plan_.waiting.push_back(std::move(line));
  }

  void plan_update(const RefUpdate& update) {
    const std::string name = describe_ref(repository_, update.ref);
    if (update.kind == RefUpdate::Kind::kKeep) {
      if (terms_.is_live) return;
      const std::string place = waiting_ref(terms_.sandbox, update.ref);
      move_own_ref(place, update.ours);
      plan_.new_bases[update.ref] = update.ours;
      plan_.landed.push_back(concat(update.what, " is kept as ", place, "; to get it back: git ",
                                    update.ref.starts_with("stash") ? "stash apply " : "merge ",
                                    place));
      return;
    }
    if (const auto obstacle = obstacles_.find(update.ref); obstacle != obstacles_.end())
      return park(update, obstacle->second);
    if (update.ref != "HEAD" && update.result != update.theirs)
      plan_.steps.push_back({directory_, update.ref, update.theirs, update.result});
    settle(update.ref, update.ours, update.result);
    if (update.result == update.ours)
      plan_.landing.insert(update.commit_ids.begin(), update.commit_ids.end());
    const char* how = update.kind == RefUpdate::Kind::kRewrite ? ", in place of yours" : "";
    if (update.kind == RefUpdate::Kind::kReplay) how = ", on top of yours";
    plan_.landed.push_back(concat(name, ": ", counted(update.commits.size(), "new commit"), how));
  }

  const Repository& repository_;
  const HostGit& git_;
  const ImportTerms& terms_;
  std::string directory_;
  std::map<std::string, Obstacle> obstacles_;
  PathSet untrusted_;
  ImportPlan plan_;
};

}  // namespace

ImportPlan plan_import(const Repository& repository, const HostGit& git, const ImportTerms& terms) {
  return ImportPlanner(repository, git, terms).run();
}

}  // namespace redoubt::workspace
