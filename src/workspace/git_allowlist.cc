#include "workspace/git_allowlist.h"

#include <algorithm>
#include <span>

#include "workspace/git_settings.h"

namespace redoubt::workspace {
namespace {

enum class Access : uint8_t {
  kExact,   // reads, and takes nothing more
  kReads,   // takes operands
  kWrites,  // likewise, and only for an apply or an undo
  kSigns,   // as kWrites, and may have the user's variables
};

struct Form {
  Access kind;
  std::string_view start;
  std::string_view options;  // that may be among the operands; any, after a "--"
};

constexpr Form kForms[] = {
    {Access::kExact, "--git-dir=. config --get core.worktree"},
    {Access::kExact, "--git-dir=. config --get core.autocrlf"},
    {Access::kExact, "--git-dir=. config --type=bool --get commit.gpgsign"},
    {Access::kExact, "check-ignore --no-index --stdin -z"},
    {Access::kExact, "check-attr --stdin -z filter text eol"},
    {Access::kExact, "--git-dir=. symbolic-ref -q HEAD"},
    {Access::kExact, "--git-dir=. rev-parse HEAD"},
    {Access::kExact,
     "--git-dir=. rev-list --max-count=1 --stdin --not HEAD --branches --tags --remotes"},
    {Access::kReads, "ls-files -z --"},
    {Access::kReads, "--literal-pathspecs ls-files -z --"},
    {Access::kReads, "--git-dir=. rev-parse -q --verify"},
    {Access::kReads, "--git-dir=. cat-file -e"},
    {Access::kWrites, "--git-dir=. mktag"},
    {Access::kWrites, "--git-dir=. update-ref --create-reflog"},
    {Access::kWrites, "-c core.fsync=all --git-dir=. update-ref -m redoubt --no-deref",
     "-d --create-reflog"},
    {Access::kWrites, "-c core.fsync=all --git-dir=. symbolic-ref -m redoubt HEAD"},
    {Access::kWrites, "-c core.fsync=all --git-dir=. read-tree -m -i --no-recurse-submodules",
     "--dry-run"},
    {Access::kWrites, "-c core.fsync=all --git-dir=. hash-object -t tree --stdin"},
    {Access::kWrites, "-c core.fsync=all --git-dir=. index-pack --strict --stdin"},
    {Access::kSigns, "--git-dir=. var GIT_COMMITTER_IDENT"},
    {Access::kSigns, "--git-dir=. commit-tree -S", "-p"},
};

bool fits(const Form& form, const Strings& arguments) {
  const Strings start = split(form.start, ' ');
  if (arguments.size() < start.size() || !std::equal(start.begin(), start.end(), arguments.begin()))
    return false;
  const auto rest = std::span(arguments).subspan(start.size());
  if (form.kind == Access::kExact) return rest.empty();
  const Strings options = split(form.options, ' ');
  return start.back() == "--" || std::ranges::all_of(rest, [&](const std::string& word) {
           return !word.starts_with('-') || contains(options, word);
         });
}

}  // namespace

bool is_allowed_git_call(const GitCall& call, bool may_write) {
  const auto is_author = [](const auto& one) { return one.first.starts_with("GIT_AUTHOR_"); };
  if (!std::ranges::all_of(call.variables, is_author)) return false;
  const Strings with_spaces[] = {
      {"config", "-z", "--show-origin", "--get-regexp", host_run_settings_pattern()},
      {"--git-dir=.", "for-each-ref", "--format=%(objectname) %(refname) %(worktreepath)"}};
  if (contains(with_spaces, call.arguments)) return !call.as_user;
  return std::ranges::any_of(kForms, [&](const Form& form) {
    return (may_write || form.kind < Access::kWrites) &&
           call.as_user == (form.kind == Access::kSigns) && fits(form, call.arguments);
  });
}

}  // namespace redoubt::workspace
