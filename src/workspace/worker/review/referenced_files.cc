#include "workspace/worker/review/referenced_files.h"

#include <dirent.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/unicode.h"
#include "workspace/entry.h"
#include "workspace/harmless_dot_files.h"
#include "workspace/host_run_files.h"
#include "workspace/route.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMostReferrerBytes = 64 * kMiB;
constexpr size_t kMostReferrers = 50'000;
constexpr size_t kMostPatterns = 1000;
constexpr size_t kLongestReference = 1024;
// A deeper path is not applied.
constexpr int kDeepestLayerDirectory = 200;
// As in .claude/skills/NAME/scripts/check.sh.
constexpr int kDeepestHeldDirectory = 4;
// Held directories that are full of what tools have fetched or recorded, and none of which is read
// on opening the project.
constexpr std::string_view kUnreadDirectories =
    ".hg .svn .jj .direnv .devenv .terraform .idea .yarn .pixi .conda .local .npm .m2 worktrees";

std::vector<DirectoryEntry> entries_or_none(Result<std::vector<DirectoryEntry>> entries) {
  return std::move(entries).value_or(std::vector<DirectoryEntry>());
}

bool is_within_held_directory(const std::string& directory) {
  return !why_held(join_path(directory, "any")).empty();
}

// A compiled program or an archive is not searched for references, however large it is.
bool starts_as_binary(const Directory& tree, const std::string& path) {
  std::string start(80, ' ');
  const auto file = open_content(tree, path);
  return file && read_some(file->get(), start.data(), start.size()) &&
         contains(cut(start, '\n').before, '\0');
}

}  // namespace

std::vector<DirectoryEntry> ReferencedFiles::both_entries(const std::string& directory) const {
  auto entries = entries_or_none(host_.subdirectory(directory).and_then(&Directory::entries));
  std::ranges::move(entries_or_none(written_.entries(directory)), std::back_inserter(entries));
  return entries;
}

void ReferencedFiles::follow_layer(const std::string& directory, int depth) {
  follow_held_files_in(directory);
  if (depth == kDeepestLayerDirectory) return;
  for (const DirectoryEntry& entry : entries_or_none(written_.entries(directory))) {
    if (entry.type != DT_DIR) continue;
    const std::string path = join_path(directory, entry.name);
    if (!is_among_dependencies(path) && !is_within_held_directory(path))
      follow_layer(path, depth + 1);
  }
}

void ReferencedFiles::follow_held_files_in(const std::string& directory) {
  if (!directories_seen_.insert(directory).second || is_among_dependencies(directory) ||
      is_within_held_directory(directory))
    return;
  add_held_entries(directory, host_.path_of(directory), 0);
  read_referrers();
}

void ReferencedFiles::add_held_entries(const std::string& directory, const std::string& owner,
                                       int depth) {
  std::map<std::string, bool> is_directory_by_name;
  for (const DirectoryEntry& entry : both_entries(directory))
    is_directory_by_name[entry.name] |= entry.type == DT_DIR;
  for (const auto& [name, is_directory] : is_directory_by_name) {
    const std::string path = join_path(directory, name);
    if (why_held(depth == 0 ? name : path).empty() || is_among_dependencies(path)) continue;
    if (name != ".git") add_referrer({path, syntax_of_held_file(path), owner});
    if (is_directory && depth < kDeepestHeldDirectory &&
        !matches_any_name(kUnreadDirectories, name))
      add_held_entries(name == ".git" ? path + "/hooks" : path, owner, depth + 1);
  }
}

void ReferencedFiles::follow_host_script(const std::string& path, const std::string& work_tree,
                                         const HostGit& git) {
  if (is_within(path, host_.path()))
    add_referrer({relative_path(path, host_.path()), FileSyntax::kProgram, work_tree});
  if (const std::string real = trace_route(path).end;
      !is_within(real, host_.path()) && is_regular_file(real))
    note_references({real, FileSyntax::kProgram, work_tree},
                    git.look_up(HostServices::Fact::kScript, path).at(0));
  read_referrers();
}

void ReferencedFiles::add_referrer(Referrer referrer) {
  if (referrer.syntax == FileSyntax::kOpaque ||
      !referrers_seen_.emplace(referrer.path, referrer.syntax, referrer.working_directory).second) {
    return;
  }
  if (referrers_seen_.size() > kMostReferrers) return give_up(referrer.path);
  unread_.push_back(std::move(referrer));
}

void ReferencedFiles::read_referrers() {
  for (; !unread_.empty() && reason_for_all_.empty(); unread_.pop_front()) {
    for (const Directory* tree : {&host_, written_.at(unread_.front().path).tree}) {
      if (tree != nullptr) read_version(*tree, unread_.front());
    }
  }
}

void ReferencedFiles::read_version(const Directory& tree, const Referrer& referrer) {
  const Entry entry = examine(tree, referrer.path).value_or(Entry());
  if (entry.is_link()) {
    if (base_name(referrer.path).starts_with(kApplyDraftPrefix) && &tree == &host_) return;
    const std::string target = absolute_path(host_.path_of(parent_path(referrer.path)),
                                             tree.link_target(referrer.path).value_or("."));
    return note_file({target, referrer.syntax, referrer.working_directory},
                     concat("where the link ", printable(referrer.path), " leads"));
  }
  if (!entry.is_file()) return;
  if (referrer.syntax != FileSyntax::kShell && starts_as_binary(tree, referrer.path)) return;
  // Other files of that size are data or bundled programs, and wait for trust themselves.
  if (entry.size > kLargestReferrer && referrer.syntax != FileSyntax::kShell) return;
  bytes_read_ += entry.size;
  if (entry.size > kLargestReferrer || bytes_read_ > kMostReferrerBytes)
    return give_up(referrer.path);
  note_references(referrer,
                  read_content(tree, referrer.path, entry, kLargestReferrer).value_or(""));
}

void ReferencedFiles::note_references(const Referrer& referrer, std::string_view content) {
  const std::string reason =
      concat(referrer.syntax == FileSyntax::kInstructions ? "imported by " : "run or loaded by ",
             printable(referrer.path));
  const std::string beside = parent_path(absolute_path(host_.path(), referrer.path));
  // A shell runs a script that has NULs, so what is not text is searched in every encoding.
  const Result<std::string> decoded = decode_text(content, "", InvalidUtf8::kKeep);
  std::vector<FileReference> references;
  for (const std::string& text : decoded ? Strings{*decoded} : all_readings(content))
    std::ranges::move(references_in(referrer.path, referrer.syntax, text),
                      std::back_inserter(references));
  for (const FileReference& reference : references) {
    if (reference.path.size() > kLongestReference || !reason_for_all_.empty()) continue;
    // A script may start from where it is, from where it is run, or from the repository's top.
    std::set<std::string> places = {absolute_path(beside, reference.path)};
    if (referrer.syntax != FileSyntax::kNix)
      places.insert(absolute_path(referrer.working_directory, reference.path));
    if (reference.may_start_at_top) places.insert(absolute_path(host_.path(), reference.path));
    for (const std::string& place : places) {
      const Referrer target{place, reference.syntax, referrer.working_directory};
      has_text(reference.path, "*") ? note_pattern(target, reason) : note_file(target, reason);
    }
  }
}

// The target's path is absolute, here and in note_file.
void ReferencedFiles::note_pattern(const Referrer& target, const std::string& reason) {
  if (!is_within(target.path, host_.path())) return;
  const std::string pattern = relative_path(target.path, host_.path());
  if (!patterns_.emplace(pattern, reason).second) return;
  if (patterns_.size() > kMostPatterns) return give_up(pattern);
  const std::string directory = parent_path(pattern);
  for (std::string above = directory; !above.empty(); above = parent_path(above))
    approaches_.emplace(above, reason);
  for (const DirectoryEntry& entry : both_entries(directory)) {
    const std::string path = join_path(directory, entry.name);
    if (glob_matches(pattern, path)) add_referrer({path, target.syntax, target.working_directory});
  }
}

void ReferencedFiles::note_file(const Referrer& target, const std::string& reason) {
  const std::string& root = host_.path();
  const auto is_inside = [&](const std::string& path) {
    return path != root && is_within(path, root);
  };
  if (!is_inside(target.path)) return;
  const Route route = trace_route(target.path);
  for (const std::string& link : route.links) {
    if (is_inside(link)) files_.emplace(relative_path(link, root), reason);
  }
  for (const std::string& directory : route.passed) {
    if (is_inside(directory)) approaches_.emplace(relative_path(directory, root), reason);
  }
  for (const std::string& path : {target.path, route.end}) {
    if (!is_inside(path)) continue;
    files_.emplace(relative_path(path, root), reason);
    add_referrer({relative_path(path, root), target.syntax, target.working_directory});
  }
  if (files_.size() > kMostReferrers) give_up(relative_path(target.path, root));
}

void ReferencedFiles::give_up(const std::string& path) {
  if (!reason_for_all_.empty()) return;
  reason_for_all_ =
      concat("may be run by a held file: those are too large or too many to follow, from ",
             printable(path), " on");
}

std::string ReferencedFiles::reason_for(const std::string& path, bool is_link) const {
  if (const auto file = files_.find(path); file != files_.end()) return file->second;
  if (is_link && approaches_.contains(path)) return approaches_.at(path);
  for (const auto& [pattern, reason] : patterns_) {
    if (glob_matches(pattern, path)) return reason;
  }
  return reason_for_all_;
}

}  // namespace redoubt::workspace
