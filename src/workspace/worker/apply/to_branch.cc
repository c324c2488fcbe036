#include "workspace/worker/apply/to_branch.h"

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "base/unicode.h"
#include "workspace/host_run_files.h"
#include "workspace/worker/git/fast_import.h"
#include "workspace/worker/git/lfs.h"
#include "workspace/worker/git/trees.h"
#include "workspace/worker/git/updates.h"

namespace redoubt::workspace {
namespace {

Result<Repository> open_own_repository(const Review& review, const ApplyContext& context) {
  auto repository = repository_at(context.layers, "");
  if (!repository)
    return fail_input("--branch needs a project that is a git repository", "apply without it");
  const auto reviewed =
      std::ranges::find(review.repositories, repository->on_host(), &Repository::on_host);
  if (reviewed == review.repositories.end()) {
    TRY(read_sides(*repository, context.git));
  } else if (reviewed->problem.empty()) {
    repository = *reviewed;
  } else {
    return fail("nothing was applied: its commits cannot be brought back: " + reviewed->problem);
  }
  if (repository->objects == nullptr)
    TRY(check_objects(*repository, context.git, {repository->ours.commit()}));
  return std::move(*repository);
}

bool is_in_nested_repository(const Layer& project, const std::string& path) {
  for (std::string above = parent_path(path); !above.empty(); above = parent_path(above)) {
    if (project.at(above + "/.git").exists()) return true;
  }
  return has_git_component(path);
}

class BranchMaker {
 public:
  BranchMaker(const Review& review, const ApplyRequest& request, const ApplyContext& context,
              Repository& repository, ApplyReport& report)
      : review_(review),
        context_(context),
        repository_(repository),
        report_(report),
        project_(*context.layers[0]),
        trust_(request, context.layers, report),
        ref_("refs/heads/" + request.branch) {}

  Result<Choice> run() {
    if (ref_ == branch_in(repository_.theirs.head) || repository_.checked_out.contains(ref_))
      return fail(
          concat("nothing was applied: ", describe_ref(repository_, ref_), " is checked out"),
          "name another branch");
    const std::string commit = TRY(
        commit_files(repository_, context_.git, project_.host().path(), TRY(uncommitted_work())));
    if (commit.empty()) return fail("nothing was applied: the sandbox has nothing to commit");
    RefUpdate update = TRY(update_to(commit));

    size_t others = 0;
    for (const RefUpdate& other : repository_.updates) {
      if (other.ref == repository_.own_ref()) continue;
      report_.notes.push_back(
          concat(other.what.empty() ? describe_ref(repository_, other.ref) : other.what,
                 " stays in the sandbox"));
      ++others;
    }
    for (const Repository& other : review_.repositories) {
      if (other.on_host() == repository_.on_host() ||
          (!other.has_pending() && other.problem.empty()))
        continue;
      report_.notes.push_back(concat("the commits in ", other.work_tree, " stay in the sandbox"));
      ++others;
    }
    for (const Change& change : review_.changes) {
      if (change.layer != &project_) staying_.insert(change.name);
    }
    report_.is_all_on_branch = others == 0 && staying_.empty();
    if (!staying_.empty())
      report_.notes.push_back("not for a commit, so these stay in the sandbox: " +
                              command_line({staying_.begin(), staying_.end()}));

    repository_.updates = {std::move(update)};
    repository_.settled.clear();
    repository_.left_behind.clear();
    repository_.route = Repository::Route::kSameBranch;
    repository_.ours.head = repository_.theirs.head;
    ImportPlan plan =
        plan_import(repository_, context_.git,
                    {.project = project_.host().path(),
                     .sandbox = context_.record.sandbox,
                     .is_trusted = [this](const auto& path) { return trust_.covers(path); }});
    for (const std::string& path : plan.paths_to_trust) trust_.ask_for(path);
    plan.new_bases.clear();
    return Choice{.imports = {{&repository_, std::move(plan)}}};
  }

 private:
  Result<FileCommit> uncommitted_work() {
    const auto identity = context_.git.run_as_user(
        repository_.on_host(), {"--git-dir=.", "var", "GIT_COMMITTER_IDENT"}, {}, "");
    FileCommit commit{
        .parent = repository_.ours.commit(),
        .committer = identity ? std::string(trim(*identity))
                              : concat("redoubt <> ", wall_clock_ns() / 1'000'000'000, " +0000"),
        .message = concat("Uncommitted work from the sandbox ", context_.record.sandbox, "\n")};
    std::map<std::string, TreeEntry> tracked;
    for (TreeChange& entry : TRY(changed_between(*repository_.objects, "", commit.parent)))
      tracked.emplace(std::move(entry.path), std::move(entry.after));
    std::vector<const Change*> changes;
    Strings untracked;
    for (const std::vector<Change>* list : {&review_.changes, &review_.settled}) {
      for (const Change& change : *list) {
        if (change.layer != &project_ ||
            (change.own.is_directory() && !tracked.contains(change.path)))
          continue;
        changes.push_back(&change);
        if (!tracked.contains(change.path_in_sandbox()))
          untracked.push_back(change.path_in_sandbox());
      }
    }
    const PathSet ignored = context_.git.ignored_among(project_.host().path(), untracked);
    PathSet listed;
    for (const Change* change : changes) {
      const std::string& path = *listed.insert(change->path_in_sandbox()).first;
      const auto entry = tracked.find(path);
      if (entry == tracked.end() ? !change->own.exists()
                                 : is_checkout_of(change->own, entry->second))
        continue;
      const std::string_view dependencies = entry == tracked.end() ? dependency_tree_of(path) : "";
      if (ignored.contains(path) || !dependencies.empty() ||
          is_in_nested_repository(project_, path)) {
        const std::string_view summary =
            change->ignored_with.empty() ? dependencies : change->ignored_with;
        staying_.emplace(summary.empty() ? path : summary);
      } else if (trust_.admits(*change)) {
        commit.files.emplace(path, change->own);
      }
    }
    // The sandbox may have committed a change, and then put the file back as it was.
    for (const TreeChange& committed :
         TRY(changed_between(*repository_.objects, repository_.base.commit(), commit.parent))) {
      const Version file = project_.at(committed.path);
      if (!listed.contains(committed.path) && !committed.after.is_submodule() &&
          !project_.is_hidden(committed.path) && !is_checkout_of(file, committed.after)) {
        commit.files.emplace(committed.path, file);
      }
    }
    return commit;
  }

  Result<RefUpdate> update_to(const std::string& commit) {
    const Quarantine& objects = *repository_.objects;
    RefUpdate update{
        .ref = ref_, .ours = commit, .theirs = repository_.theirs.value_of(ref_), .result = commit};
    // The baseline has, under the branch's name, what an earlier apply left there.
    const auto& landed = repository_.layer->baseline().landed;
    const bool is_ours = landed.contains(ref_) && landed.at(ref_) == update.theirs;
    if (!update.theirs.empty() && !is_ours && !TRY(objects.is_ancestor(update.theirs, commit))) {
      return fail(concat("nothing was applied: ", describe_ref(repository_, ref_),
                         " has commits that the sandbox has not"),
                  "name a new branch");
    }
    const std::string range = concat(commit, "\n", repository_.host_boundary());
    for (std::string& id : split(TRY(objects.run({"rev-list", "--stdin"}, range)), '\n')) {
      update.commit_ids.insert(id);
      update.commits.push_back(std::move(id));
    }
    TRY(find_lfs_objects(repository_, range));
    RefUpdate as_new = update;
    as_new.theirs.clear();
    TRY(find_held_paths(repository_, as_new, review_.needs_trust));
    as_new.theirs = update.theirs;
    return as_new;
  }

  const Review& review_;
  const ApplyContext& context_;
  Repository& repository_;
  ApplyReport& report_;
  const Layer& project_;
  Trust trust_;
  std::string ref_;
  PathSet staying_;
};

}  // namespace

Result<Choice> choose_branch(const Review& review, const ApplyRequest& request,
                             const ApplyContext& context, Repository& repository,
                             ApplyReport& report) {
  if (!is_well_formed_ref("refs/heads/" + request.branch) || request.branch == "HEAD" ||
      is_within(request.branch, "redoubt") || is_within(request.branch, "refs")) {
    return fail_input(concat("'", request.branch, "' cannot be the branch's name"),
                      "give one that git branch would take, outside redoubt/");
  }
  if (!request.paths.empty() || !request.overwrite.empty() || !request.markers.empty() ||
      !request.rewrites.empty() || !request.declined.empty())
    return fail_input("--branch takes all of the sandbox's work, and merges nothing",
                      "give it no paths, and no option but --trust");
  repository = TRY(open_own_repository(review, context));
  return BranchMaker(review, request, context, repository, report).run();
}

}  // namespace redoubt::workspace
