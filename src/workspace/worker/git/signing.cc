#include "workspace/worker/git/signing.h"

#include "workspace/worker/git/trees.h"

namespace redoubt::workspace {
namespace {

// "Name <address> seconds zone", as git's variables take it.
Environment author_variables(const std::string& author) {
  const Halves name = cut(author, '<');
  const Halves address = cut(name.after, '>');
  return {{"GIT_AUTHOR_NAME", std::string(trim(name.before))},
          {"GIT_AUTHOR_EMAIL", std::string(address.before)},
          {"GIT_AUTHOR_DATE", concat("@", trim(address.after))}};
}

class Signer {
 public:
  Signer(const Repository& repository, const HostGit& git,
         std::map<std::string, std::string>& signed_as)
      : repository_(repository), git_(git), signed_as_(signed_as) {}

  Result<> run(std::vector<GitStep>& steps) {
    std::string tips;
    for (const GitStep& step : steps) {
      if (!step.is_redoubts_own() && is_object_id(step.to)) tips += step.to + "\n";
    }
    if (tips.empty()) return {};
    // What the user has dropped since the sandbox began is not the sandbox's work.
    std::string range = tips + repository_.host_boundary();
    for (const RefUpdate& update : repository_.updates) {
      if (!update.base.empty()) range += concat("^", update.base, "\n");
    }
    const Strings query = {"rev-list",     "--ignore-missing", "--reverse",
                           "--topo-order", "--parents",        "--stdin"};
    for (const std::string& line : split(TRY(repository_.objects->run(query, range)), '\n'))
      TRY(sign(split(line, ' ')));
    for (GitStep& step : steps) {
      if (step.is_redoubts_own()) continue;
      step.to = step.name.starts_with("refs/tags/") ? TRY(retag(step.to)) : new_id(step.to);
    }
    return {};
  }

 private:
  // One that was signed for an apply that was undone may have been pruned since.
  std::string new_id(const std::string& commit) const {
    const auto found = signed_as_.find(commit);
    const bool is_there =
        found != signed_as_.end() &&
        (made_.contains(commit) ||
         git_.run(repository_.on_host(), {"--git-dir=.", "cat-file", "-e", found->second}));
    return is_there ? found->second : commit;
  }

  // `ids` are the commit's and then its parents'.
  Result<> sign(const Strings& ids) {
    if (repository_.published.contains(ids[0]) || new_id(ids[0]) != ids[0]) return {};
    const std::string commit = TRY(repository_.objects->read_objects({ids[0]}))[0];
    Strings arguments = {"--git-dir=.", "commit-tree", "-S", commit_header(commit, "tree")};
    for (size_t i = 1; i < ids.size(); ++i)
      arguments.insert(arguments.end(), {"-p", new_id(ids[i])});
    const size_t body = std::min(commit.find("\n\n"), commit.size() - 2) + 2;
    const auto made =
        git_.run_as_user(repository_.on_host(), arguments,
                         author_variables(commit_header(commit, "author")), commit.substr(body));
    signed_as_[ids[0]] = trim(TRY(or_fix(located(made, "nothing was applied: cannot sign a commit"),
                                         "unlock your key, or apply with --no-sign")));
    made_.insert(ids[0]);
    return {};
  }

  // An annotated tag names its commit in its first line.
  Result<std::string> retag(const std::string& object) const {
    if (object.empty()) return object;
    const std::string tag = TRY(repository_.objects->read_objects({object}))[0];
    const std::string commit = commit_header(tag, "object");
    if (commit.empty() || new_id(commit) == commit) return new_id(object);
    const std::string text = concat("object ", new_id(commit), "\n", cut(tag, '\n').after);
    return std::string(
        trim(TRY(git_.run_with_input(repository_.on_host(), {"--git-dir=.", "mktag"}, text))));
  }

  const Repository& repository_;
  const HostGit& git_;
  std::map<std::string, std::string>& signed_as_;
  PathSet made_;
};

}  // namespace

Result<> sign_commits(const Repository& repository, std::vector<GitStep>& steps, const HostGit& git,
                      std::map<std::string, std::string>& signed_as) {
  if (steps.empty() || git.setting(repository.on_host(), "commit.gpgsign", true) != "true")
    return {};
  return Signer(repository, git, signed_as).run(steps);
}

}  // namespace redoubt::workspace
