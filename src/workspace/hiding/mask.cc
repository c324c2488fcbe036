#include "workspace/hiding/mask.h"

#include <algorithm>

#include "base/path.h"
#include "workspace/git_names.h"
#include "workspace/hiding/credential_content.h"
#include "workspace/hiding/credential_files.h"
#include "workspace/hiding/redaction.h"
#include "workspace/host_run_files.h"
#include "workspace/route.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMaxSettingsSize = 4 * kMiB;

bool any_covers(const Strings& patterns, const std::string& path) {
  return std::ranges::any_of(patterns, [&](const auto& one) { return pattern_covers(one, path); });
}

bool is_in_git_directory(const std::string& path) {
  return contains(split(path, '/'), ".git");
}

std::string ignore_line(const std::string& path) {
  std::string line = "/";
  for (const char byte : path) {
    if (contains(std::string_view("\\*?[ "), byte)) line += '\\';
    line += byte == '\n' ? '?' : byte;
  }
  return line + "\n";
}

}  // namespace

// People keep their work trees, and whatever else, inside a bare repository.
bool MaskPlanner::belongs_in_git_directory(const std::string& path, bool is_directory) const {
  const std::string place = tree_.path_of(path);
  if (is_within(project_, place)) return true;
  // The project is mounted over its place here, with a mask of its own.
  if (is_within(place, project_) || !is_gits_own_name(cut(path, '/').before)) return false;
  return !is_directory || !tree_.has(join_path(path, ".git"));
}

MaskPlanner::Verdict MaskPlanner::visit(const std::string& path, Entry::Type type) {
  const bool is_directory = type == Entry::Type::kDirectory;
  if (!prefix_.empty() && !belongs_in_git_directory(path, is_directory)) {
    strangers_.push_back(path);
    judged_by_name_.insert(path);
    return {.enters = false, .is_notable = true};
  }
  const bool is_repository = base_name(path) == ".git";
  if (is_repository) repositories_.push_back(parent_path(path));
  if (!rules_.hide.empty() && prefix_.empty() && any_covers(rules_.hide, path) &&
      !any_covers(rules_.show, path)) {
    // With something to show, it may be in there, so the files are hidden one by one.
    if (is_directory && !rules_.show.empty()) return {.is_notable = true};
    candidates_.push_back({.path = path, .cause = Cause::kRule});
    judged_by_name_.insert(path);
    return {.enters = false, .is_notable = true};
  }
  const bool is_link = type == Entry::Type::kLink;
  return {.is_notable = ((is_link || type == Entry::Type::kFile) && consider(path, is_link)) ||
                        is_repository};
}

bool MaskPlanner::consider_content(const std::string& path, uint64_t size) {
  if (size == 0 || size > kMaxScannedSize || judged_by_name_.contains(path) ||
      is_in_git_directory(prefix_ + path) || !dependency_tree_of(path).empty() ||
      any_covers(rules_.show, path)) {
    return false;
  }
  ContentVerdict verdict = judge_content(path, tree_.read(path, kMaxScannedSize).value_or(""));
  if (verdict.is_credential)
    candidates_.push_back({path, std::move(verdict.redacted), Cause::kContent});
  return verdict.is_credential;
}

// Whether the name is one that a credential file may have.
bool MaskPlanner::consider(const std::string& path, bool is_link) {
  using enum CredentialKind;
  const CredentialKind kind =
      prefix_.empty() ? credential_kind(path) : credential_kind(prefix_ + path);
  if (kind == kNone) return false;
  if (any_covers(rules_.show, path)) {
    shown_names_.insert(base_name(path));
    return true;
  }
  Candidate candidate{.path = path};
  if (is_link) {
    // What matters is the file that it leads to, and that shows only if it is in the tree.
    const Route route = trace_route(tree_.path_of(path));
    if (!is_within(route.end, tree_.path()) || !is_regular_file(route.end)) return true;
    candidate.path = relative_path(route.end, tree_.path());
    for (const std::string& link : route.links) {
      if (is_within(link, tree_.path()))
        candidate.links.push_back(relative_path(link, tree_.path()));
    }
  }
  if (kind != kWhole) {
    const auto content = tree_.read(candidate.path, kMaxSettingsSize);
    if (kind == kMaybeKey) {
      if (content ? !contains_private_key(path, *content) : content.error().errno_value == EFBIG)
        return true;
    } else if (content) {
      const auto redact_settings = kind == kNpmrc ? redact_npmrc : redact_git_config;
      candidate.shown = kind == kDotenv ? redact_dotenv(*content) : redact_settings(*content);
      if (candidate.shown == *content) {
        shown_names_.insert(base_name(path));
        return true;
      }
    }
  }
  judged_by_name_.insert(candidate.path);
  candidates_.push_back(std::move(candidate));
  return true;
}

// The innermost, or "/" where there is none.
std::string MaskPlanner::repository_of(const std::string& path) const {
  std::string found = "/";
  for (const std::string& repository : repositories_) {
    if (path != repository && is_within(path, repository) &&
        (found == "/" || repository.size() > found.size())) {
      found = repository;
    }
  }
  return is_in_git_directory(prefix_ + path) ? "/" : found;
}

Mask MaskPlanner::finish(const HostGit& git, const JsonValue& to_exclude) {
  std::map<std::string, std::vector<const Candidate*>> by_repository;
  for (const Candidate& candidate : candidates_) {
    by_repository[repository_of(candidate.path)].push_back(&candidate);
  }
  Mask mask;
  for (const auto& [repository, candidates] : by_repository) {
    const bool in_repository = repository != "/";
    Strings paths;
    for (const Candidate* candidate : candidates) {
      if (in_repository) paths.push_back(relative_path(candidate->path, repository));
    }
    const PathSet tracked = git.tracked_among(tree_.path_of(repository), paths);
    Strings redacted;
    std::string by_content;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Candidate& candidate = *candidates[i];
      // An index can have "id_rsa/x" while the work tree has the file id_rsa.
      const bool is_tracked =
          in_repository && (candidate.cause == Cause::kRule ? has_within(tracked, paths[i])
                                                            : tracked.contains(paths[i]));
      if (is_tracked && candidate.cause != Cause::kContent) {
        mask.tracked.push_back(candidate.path);
        shown_names_.insert(base_name(candidate.path));
      }
      if (is_tracked && candidate.cause != Cause::kRule) continue;
      const auto [entry, is_new] = mask.entries.emplace(candidate.path, candidate.shown);
      if (is_new) mask.hidden.push_back(candidate.path);
      // Links can make one file two kinds, and each kind's copy may keep the other's secrets.
      if (entry->second != candidate.shown) entry->second.reset();
      mask.links.insert(mask.links.end(), candidate.links.begin(), candidate.links.end());
      if (!in_repository || !candidate.shown) continue;
      if (candidate.cause == Cause::kContent) {
        by_content += ignore_line(paths[i]);
      } else {
        redacted.push_back(paths[i]);
      }
    }
    const std::string lines = exclude_lines(redacted) + by_content;
    if (!lines.empty())
      exclude(mask, find_git_directories(tree_.path_of(repository)).common, lines);
  }
  for (const JsonValue& lines : to_exclude.items()) exclude(mask, lines.key(), lines.text());
  for (const std::string& path : strangers_) mask.entries[path] = std::nullopt;
  std::ranges::sort(mask.hidden);
  return mask;
}

std::string MaskPlanner::exclude_lines(const Strings& paths) const {
  std::string lines;
  for (const std::string& path : paths) {
    // By its name alone where that catches no other file, since its directory may be renamed.
    const std::string name = base_name(path);
    lines += shown_names_.contains(name) ? ignore_line(path) : "**" + ignore_line(name);
  }
  return lines;
}

// Has git ignore the redacted copies, so that none gets staged.
void MaskPlanner::exclude(Mask& mask, const std::string& git_directory,
                          const std::string& lines) const {
  if (!is_within(git_directory, tree_.path())) {
    mask.to_exclude[git_directory] += lines;
    return;
  }
  const std::string file = join_path(relative_path(git_directory, tree_.path()), "info/exclude");
  const auto masked = mask.entries.find(file);
  const std::string before = masked != mask.entries.end() ? masked->second.value_or("")
                                                          : tree_.read(file).value_or("") + "\n";
  mask.entries[file] = before + lines;
}

JsonObject Mask::facts() const {
  JsonObject lines;
  for (const auto& [directory, text] : to_exclude) lines.text(directory, text);
  JsonObject json;
  json.texts("hidden", hidden).texts("tracked", tracked).texts("links", links);
  return json.raw("to_exclude", lines.str());
}

}  // namespace redoubt::workspace
