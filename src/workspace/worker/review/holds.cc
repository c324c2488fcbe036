#include "workspace/worker/review/holds.h"

#include <dirent.h>

#include <algorithm>
#include <array>

#include "base/path.h"
#include "workspace/git_settings.h"
#include "workspace/hiding/credential_files.h"
#include "workspace/host_run_files.h"
#include "workspace/route.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kLeavingReason = "a link that leaves the project";

Strings links_in(const std::string& directory) {
  Strings links;
  const auto entries = Directory::open(directory).and_then(&Directory::entries);
  if (!entries) return links;
  for (const DirectoryEntry& entry : *entries) {
    if (entry.type == DT_LNK && !entry.name.starts_with(kApplyDraftPrefix))
      links.push_back(join_path(directory, entry.name));
  }
  return links;
}

}  // namespace

Holds::Holds(const Layer& project, const HostGit& git, const Strings& policy_files)
    : project_(project), git_(git), referenced_(project.host(), project.written()) {
  for (const std::string& path : policy_files) protect(path, "a part of redoubt's policy");
  // The project may be a part of a repository.
  std::string top = project.host().path();
  while (top != "/" && git_.directories_of(top).common.empty()) top = parent_path(top);
  if (top != project.host().path()) protect_configured(top);
  referenced_.follow_where_the_sandbox_wrote();
  follow_snapshot_files();
  if (!git_.directories_of(top).common.empty() && !has_snapshots_index()) follow_tracked_files();
}

// In a large project, services/api/.envrc sources ../../scripts/env.sh. The snapshot's manifest
// names such files, so no directory has to be walked for them.
void Holds::follow_snapshot_files() {
  const TreeManifest& manifest = project_.baseline().snapshot()->manifest();
  for (const ManifestRow& row : manifest.rows()) {
    const std::string_view path = manifest.path_of(row);
    if (!path.ends_with("/.envrc") && !path.ends_with("/CLAUDE.md") && !path.ends_with("mise.toml"))
      continue;
    if (const std::string file(path); !is_among_dependencies(file))
      referenced_.follow_held_files_in(parent_path(file));
  }
}

bool Holds::has_snapshots_index() const {
  const ManifestRow* row = project_.baseline().snapshot()->manifest().find(".git/index");
  const auto now = examine(project_.host(), ".git/index");
  return row != nullptr && now && row->matches(*now);
}

// For those that git has got since. It reads its whole index for this.
void Holds::follow_tracked_files() {
  const Strings query = {"ls-files",
                         "-z",
                         "--",
                         ":(glob)*/**/.envrc",
                         ":(glob)*/**/CLAUDE.md",
                         ":(glob)*/**/*mise.toml"};
  for (const std::string& path : split(git_.run(project_.host().path(), query).value_or(""), '\0'))
    referenced_.follow_held_files_in(parent_path(path));
}

// Looks, once, at what a directory of the host's and those above it are set up to obey.
void Holds::protect_around(const std::string& directory) {
  if (!directories_seen_.insert(directory).second) return;
  if (!directory.empty()) protect_around(parent_path(directory));
  referenced_.follow_held_files_in(directory);
  const Directory& host = project_.host();
  if (!host.has(directory)) return;
  // A held name may be a link of the user's to an ordinary one, as CLAUDE.md often is.
  for (const char* inner : {"", ".claude", ".vscode", ".github", ".github/workflows", ".husky"}) {
    for (const std::string& link : links_in(host.path_of(join_path(directory, inner)))) {
      const std::string name = relative_path(link, host.path());
      if (const auto reason = why_held(name); !reason.empty()) {
        protect(link, reason);
      } else if (!is_among_dependencies(name)) {
        const std::string end = trace_route(link).end;
        if (is_within(end, host.path()) && is_among_dependencies(relative_path(end, host.path())))
          aliases_.emplace(name, relative_path(end, host.path()));
      }
    }
  }
  protect_configured(host.path_of(directory));
}

void Holds::protect(const std::string& absolute, std::string_view reason) {
  const std::string& root = project_.host().path();
  const auto note = [&](auto& places, const std::string& path) {
    if (path != root && is_within(path, root)) places.emplace(relative_path(path, root), reason);
  };
  const Route route = trace_route(absolute);
  note(protected_, route.end);
  for (const std::string& link : route.links) note(protected_, link);
  for (const std::string& directory : route.passed) note(approaches_, directory);
}

void Holds::protect_configured(const std::string& work_tree) {
  const GitDirectories directories = git_.directories_of(work_tree);
  if (directories.common.empty()) return;
  protect_hooks(directories.common + "/hooks", work_tree);
  // With --type=path, git would give up at one value that it cannot expand.
  const Strings query = {"config", "-z", "--show-origin", "--get-regexp",
                         host_run_settings_pattern()};
  const auto settings = git_.run(work_tree, query, -1, 1);
  if (!settings) {
    const std::string& root = project_.host().path();
    protected_.emplace(is_within(work_tree, root) ? relative_path(work_tree, root) : "",
                       "may be a hook: `git config --list` fails in its repository");
    return;
  }
  const Strings tokens = split(*settings, '\0');
  for (size_t i = 0; i + 1 < tokens.size(); i += 2) {
    const std::string file = locate_setting(cut(tokens[i], ':').after, work_tree, git_);
    const auto [key, value, has_value] = cut(tokens[i + 1], '\n');
    if (value.empty()) continue;
    if (key == "core.hookspath") {
      protect_hooks(locate_setting(value, work_tree, git_), work_tree);
    } else if (key.starts_with("include")) {
      protect(locate_setting(value, parent_path(file), git_), "git settings");
    } else if (key == "core.attributesfile" || key == "core.fsmonitor") {
      protect(locate_setting(value, work_tree, git_), "git settings");
    } else {
      for (const std::string& path : files_named_in(std::string(value), work_tree, git_)) {
        protect(path, "run by a git setting");
        referenced_.follow_host_script(path, work_tree, git_);
      }
    }
  }
}

void Holds::protect_hooks(const std::string& directory, const std::string& work_tree) {
  for (const std::string& link : links_in(directory)) protect(link, kHookReason);
  const std::string real = trace_route(directory).end;
  const bool has_only_hooks = real != work_tree && real != project_.host().path();
  if (has_only_hooks) protect(directory, kHookReason);
  for (const std::string_view hook : kGitHooks) {
    if (!has_only_hooks) protect(join_path(directory, hook), kHookReason);
    referenced_.follow_host_script(join_path(real, hook), work_tree, git_);
  }
}

std::optional<std::string> Holds::git_directory_around(const std::string& path) {
  const auto has = [&](const std::string& directory, const char* name) {
    const std::string inner = join_path(directory, name);
    // A pipe or a socket never reaches the host.
    const Entry made = project_.written().at(inner).entry;
    return (made.exists() && made.type != Entry::Type::kSpecial) || project_.host().has(inner);
  };
  std::string directory;
  for (const std::string& name : split(path, '/')) {
    const auto [known, is_new] = git_directories_.emplace(directory, false);
    if (is_new) {
      known->second =
          has(directory, "HEAD") && (has(directory, "objects") || has(directory, "commondir"));
    }
    if (known->second) return directory;
    directory = join_path(directory, name);
  }
  return std::nullopt;
}

std::string Holds::why_link_is_held(const std::string& path, const std::string& target) const {
  // After a name, ".." is the parent of wherever that name leads, now or after a later apply.
  const Strings parts = split(target, '/');
  const auto first_name =
      std::ranges::find_if(parts, [](const auto& part) { return part != ".." && part != "."; });
  if (std::find(first_name, parts.end(), "..") != parts.end()) return std::string(kLeavingReason);
  const std::string& root = project_.host().path();
  const std::string place = absolute_path(parent_path(join_path(root, path)), target);
  const Route route = trace_route(place);
  if (!is_within(place, root) || !is_within(route.end, root)) return std::string(kLeavingReason);
  // On the host it would show, under a harmless name, what the sandbox could not read.
  const std::string inner = relative_path(route.end, root);
  if (project_.is_hidden(inner) || contains(split(inner, '/'), ".git"))
    return "a link to a hidden file, or into git's own";
  // No name is held among packages, and this would give what is there a name outside them.
  const auto is_dependency = [&](const std::string& step) {
    return is_within(step, root) && is_among_dependencies(relative_path(step, root));
  };
  if (!is_among_dependencies(path) &&
      (is_dependency(place) || std::ranges::any_of(route.passed, is_dependency))) {
    return "a link into installed packages, whose settings your tools would then obey";
  }
  return {};
}

// Without it, the next run would not know the file at its end for a credential.
bool Holds::is_credential_link(const std::string& path) const {
  if (project_.is_link_to_hidden(path)) return true;
  const CredentialKind kind = credential_kind(path);
  return kind != CredentialKind::kNone && kind != CredentialKind::kMaybeKey &&
         project_.host().link_target(path).has_value();
}

std::string Holds::why_protected(const std::string& path, bool is_link) const {
  for (const auto& [place, reason] : protected_) {
    if (is_within(path, place)) return reason;
  }
  if (is_link && approaches_.contains(path)) return approaches_.at(path);
  for (const auto& [link, place] : aliases_) {
    if (!is_within(path, place)) continue;
    const std::string_view reason = why_held(join_path(link, relative_path(path, place)));
    if (!reason.empty()) return std::string(reason);
  }
  return {};
}

std::string Holds::reason_for(const std::string& path, const std::string* link_target) {
  const std::string_view by_name = why_held(path);
  if (project_.is_or_was_hidden(path))
    return concat(by_name, by_name.empty() ? "" : "; ", kHiddenReason);
  // That a file is a dot-file is the vaguest reason, so any other is given first.
  if (!by_name.empty() && held_kind(path) != HeldKind::kDotFile) return std::string(by_name);
  if (is_credential_link(path)) return "a link that marks a file as a credential, to be hidden";
  protect_around(parent_path(path));
  std::string reason = why_protected(path, link_target != nullptr);
  if (reason.empty() && git_directory_around(path)) reason = kRepositoryReason;
  if (reason.empty() && link_target != nullptr) reason = why_link_is_held(path, *link_target);
  if (reason.empty()) reason = referenced_.reason_for(path, link_target != nullptr);
  return reason.empty() ? std::string(by_name) : reason;
}

}  // namespace redoubt::workspace
