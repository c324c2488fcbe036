#include "workspace/worker/git/steps.h"

#include "base/path.h"
#include "workspace/worker/git/lfs.h"

namespace redoubt::workspace {
namespace {

// git does not flush a ref or the index unless it is told to.
Result<std::string> run_in(const HostGit& git, const std::string& directory, Strings arguments,
                           int input = -1) {
  arguments.insert(arguments.begin(), {"-c", "core.fsync=all", "--git-dir=."});
  return git.run(directory, arguments, input);
}

// A two-way merge, so that what the user has staged stays staged, or else stops it.
Result<> move_index(const GitStep& step, const HostGit& git, bool dry_run) {
  Strings arguments = {"read-tree", "-m", "-i", "--no-recurse-submodules"};
  if (dry_run) arguments.emplace_back("--dry-run");
  for (const std::string& commit : {step.from, step.to}) {
    const Strings empty_tree = {"hash-object", "-t", "tree", "--stdin"};
    arguments.emplace_back(commit.empty() ? trim(TRY(run_in(git, step.directory, empty_tree)))
                                          : commit);
  }
  TRY(run_in(git, step.directory, arguments));
  return {};
}

}  // namespace

Result<> perform(const GitStep& step, const HostGit& git) {
  if (step.name == "index") return move_index(step, git, false);
  Strings arguments = {"update-ref", "-m", "redoubt", "--no-deref"};
  if (step.name == "HEAD") {
    if (TRY(position_of(step, git)) != step.from) return fail("HEAD has moved");
    const std::string branch = branch_in(step.to);
    arguments.insert(arguments.end(), {"HEAD", step.to});
    if (!branch.empty()) arguments = {"symbolic-ref", "-m", "redoubt", "HEAD", branch};
  } else if (step.to.empty()) {
    arguments.insert(arguments.end(), {"-d", step.name, step.from});
  } else {
    // git refuses unless the ref is still where we saw it.
    arguments.insert(arguments.end(), {"--create-reflog", step.name, step.to, step.from});
  }
  TRY(run_in(git, step.directory, arguments));
  return {};
}

Result<> try_out(const GitStep& index_step, const HostGit& git) {
  return move_index(index_step, git, true);
}

Result<std::string> position_of(const GitStep& step, const HostGit& git) {
  if (step.name == "HEAD") return read_host_head(step.directory, git);
  const Strings query = {"--git-dir=.", "rev-parse", "-q", "--verify",
                         step.name == "index" ? "HEAD" : step.name};
  return std::string(trim(TRY(git.run(step.directory, query, -1, 1))));
}

Result<> store_objects(const Repository& repository, const std::vector<GitStep>& steps,
                       const HostGit& git) {
  std::string revisions;
  for (const GitStep& step : steps) revisions += is_object_id(step.to) ? step.to + "\n" : "";
  if (revisions.empty()) return {};
  TRY(store_lfs_objects(repository));
  for (const auto& [ref, object] : repository.theirs.refs) revisions += concat("^", object, "\n");
  const Quarantine& objects = *repository.objects;
  const std::string hash = TRY(objects.ask({"pack-objects", "--revs", "-q", "landing"}, revisions));
  const Fd pack = TRY(objects.directory().open_regular(concat("landing-", hash, ".pack")));
  constexpr off_t kEmptyPackSize = 12 + 32;
  if (TRY(file_status(pack.get())).st_size <= kEmptyPackSize) return {};
  TRY(run_in(git, repository.on_host(), {"index-pack", "--strict", "--stdin"}, pack.get()));
  return {};
}

std::string waiting_ref(std::string_view sandbox, std::string_view ref) {
  for (const std::string_view prefix : {"refs/heads/", "refs/"}) {
    if (ref.starts_with(prefix))
      return concat("refs/redoubt/", sandbox, "/", ref.substr(prefix.size()));
  }
  return concat("refs/redoubt/", sandbox, "/", ref);
}

// With a slash in place of the dash, git would take the name for the waiting ref's.
std::string waiting_branch(std::string_view sandbox, std::string_view ref) {
  return concat("refs/heads/redoubt/", sandbox, "-",
                ref.starts_with("refs/heads/") ? relative_path(ref, "refs/heads") : ref);
}

}  // namespace redoubt::workspace
