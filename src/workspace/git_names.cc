#include "workspace/git_names.h"

#include <algorithm>

#include "base/glob.h"
#include "base/text.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kStateFiles =
    "HEAD *_HEAD *_EDITMSG MERGE_* BISECT_* AUTO_MERGE SQUASH_MSG description index sharedindex.* "
    "packed-refs shallow gc.log gc.pid";
constexpr std::string_view kOtherTopNames =
    "config config.worktree commondir gitdir branches hooks info lfs logs modules objects "
    "rebase-apply rebase-merge refs reftable remotes rr-cache sequencer worktrees";
constexpr std::string_view kInnerFiles =
    "info/exclude info/refs logs/HEAD logs/refs/** objects/info/packs "
    "objects/info/commit-graph objects/pack/pack-* refs/heads/** refs/remotes/** refs/tags/** "
    "refs/stash reftable/*.ref reftable/tables.list";
// At any depth, since a submodule may be named as a branch is.
constexpr std::string_view kObeyedFiles = "**/hooks/* **/config* **/commondir **/info/attributes";

bool matches_any(std::string_view patterns, std::string_view path) {
  return std::ranges::any_of(split(patterns, ' '),
                             [&](const std::string& one) { return glob_matches(one, path); });
}

bool is_loose_object(std::string_view path) {
  return glob_matches("objects/*/*", path) &&
         cut(path, '/').after.find_first_not_of("0123456789abcdef/") == std::string_view::npos;
}

}  // namespace

bool is_gits_own_name(std::string_view name) {
  return matches_any(kOtherTopNames, name) || matches_any(kStateFiles, name);
}

bool is_git_bookkeeping(std::string_view path) {
  if (matches_any(kObeyedFiles, path)) return path.ends_with(".sample");
  // A submodule's git directory lies beneath its name, which may have slashes.
  const bool is_in_module = path.starts_with("modules/");
  for (; !path.empty(); path = is_in_module ? cut(path, '/').after : "") {
    if (is_loose_object(path) || matches_any(kStateFiles, path) || matches_any(kInnerFiles, path))
      return true;
  }
  return false;
}

}  // namespace redoubt::workspace
