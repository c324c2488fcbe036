#include "workspace/worker/changes.h"

#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "base/units.h"
#include "workspace/hiding/credential_files.h"
#include "workspace/host_run_files.h"
#include "workspace/survey.h"
#include "workspace/worker/git/git_paths.h"

namespace redoubt::workspace {
namespace {

class Comparer {
 public:
  Comparer(Layer& layer, const ChangeFilter& filter)
      : layer_(layer),
        baseline_(layer.baseline()),
        filter_(filter),
        git_paths_(layer),
        has_synced_(baseline_.snapshot()->id() != layer.lower().id()) {}

  Result<LayerChanges> run() {
    if (layer_.is_git_directory()) found_.git_directories.emplace();
    // A copy shows nothing of the snapshot, as if it had covered all of it from the start.
    TRY(walk("", {.is_covered = layer_.is_copy(), .is_written = true}));
    return std::move(found_);
  }

 private:
  struct Place {
    bool is_covered = false;  // the snapshot's entries here do not show through
    bool is_written = false;
    int depth = 0;
  };

  Result<> walk(const std::string& directory, const Place& place) {
    PathSet names;
    const auto add = [&](Strings more) {
      std::ranges::move(more, std::inserter(names, names.end()));
    };
    if (place.is_written) {
      for (DirectoryEntry& entry : TRY(layer_.written().entries(directory)))
        names.insert(std::move(entry.name));
    }
    names.erase(kSyncDraftInView);
    add(baseline_.exceptions_in(directory));
    if (place.is_covered || (place.is_written && has_synced_)) {
      // Deleting a file that a sync brought leaves no whiteout.
      const Snapshot& snapshot = *baseline_.snapshot();
      Strings known = snapshot.names_in(directory);
      std::erase_if(known, [&](const std::string& name) {
        return !place.is_covered &&
               snapshot.surely_agrees_with(layer_.lower(), join_path(directory, name));
      });
      add(std::move(known));
    }
    for (const std::string& name : names) TRY(visit(join_path(directory, name), place));
    return {};
  }

  Result<> visit(const std::string& path, const Place& place) {
    if (place.depth > kMaxTreeDepth || path.size() > kMaxPathLength)
      return leave_out(path, "it is too deep");
    const GitPaths::Place git = git_paths_.locate(path);
    if (git.git_directory == path) found_.git_directories.insert(path);
    const bool is_passage = git.role == GitPaths::Role::kPassage;
    if ((git.role != GitPaths::Role::kFile && !is_passage) || filter_.directories.contains(path) ||
        (filter_.skips_dependencies && !dependency_tree_of(path).empty())) {
      return {};
    }

    Change change{.layer = &layer_, .path = path};
    if (place.is_written) change.own = TRY(layer_.written().find(path));
    const bool is_written = change.own.tree != nullptr;
    if (is_written) {
      if (layer_.is_untouched_copy(path, change.own.entry)) return {};
    } else if (!place.is_covered) {
      change.own = TRY(layer_.lower().find(path));
    }
    change.base = TRY(baseline_.find(path));
    if (is_written && !TRY(admit(change))) return {};

    const bool differs = !is_passage && !same_version(change.base, change.own);
    const bool has_directory = change.base.is_directory() || change.own.is_directory();
    if (!differs && !has_directory) return {};
    if (!differs) change.base = change.own;
    const size_t position = found_.pending.size();
    found_.pending.push_back(change);
    if (has_directory) TRY(descend(change, place, is_written));
    const bool leads_to_skipped = !change.base.exists() && has_within(filter_.directories, path);
    if ((!differs || leads_to_skipped) && found_.pending.size() == position + 1)
      found_.pending.pop_back();
    return {};
  }

  // False where the entry is to be passed over. What only cannot be applied counts as absent.
  Result<bool> admit(Change& change) {
    const std::string& path = change.path;
    Entry& entry = change.own.entry;
    if (std::string reason = sizes_.why_too_large(entry); !reason.empty()) {
      found_.left_out.push_back({path, std::move(reason)});
      return false;
    }
    if (entry.type == Entry::Type::kSpecial) {
      found_.left_out.push_back({path, "it is a socket or a pipe", false});
      change.own = {};
    } else if (is_copy_of_redacted(change)) {
      found_.left_out.push_back({path, "it is the redacted copy of a hidden file", false});
      change.own = {};
    } else if (entry.is_directory() && (entry.mode & kEnterMode) != kEnterMode) {
      // What cannot be entered cannot be reviewed.
      entry.mode |= kEnterMode;
      TRY(change_mode(layer_.upper().fd(), path, entry.mode));
    }
    return true;
  }

  Result<> descend(const Change& change, Place place, bool is_written) {
    ++place.depth;
    place.is_written = is_written && change.own.is_directory();
    place.is_covered = place.is_covered || !change.own.is_directory() ||
                       (place.is_written && layer_.written().is_opaque_at(change.path));
    return walk(change.path, place);
  }

  // As when the directory that holds a .env is renamed.
  bool is_copy_of_redacted(const Change& change) {
    if (change.base.exists() || !change.own.is_file() || change.own.entry.size == 0) return false;
    const Snapshot& snapshot = *baseline_.snapshot();
    if (!redacted_) {
      redacted_.emplace();
      for (const std::string& path : snapshot.facts()["hidden"].texts()) {
        if (const Version shown = snapshot.at(path); shown.is_file())
          redacted_->emplace(shown.entry.size, shown);
      }
    }
    const auto [first, last] = redacted_->equal_range(change.own.entry.size);
    return std::any_of(first, last, [&](const auto& one) {
      const Version& shown = one.second;
      return (base_name(shown.path) == base_name(change.path) ||
              credential_kind(change.path) == CredentialKind::kDotenv) &&
             !layer_.is_hidden(change.path) &&
             same_version(shown.with_mode(change.own.entry.mode), change.own);
    });
  }

  Result<> leave_out(const std::string& path, std::string reason) {
    found_.left_out.push_back({.path = path, .reason = std::move(reason)});
    return {};
  }

  Layer& layer_;
  const Baseline& baseline_;
  const ChangeFilter& filter_;
  GitPaths git_paths_;
  bool has_synced_;
  LayerChanges found_;
  SizeGuard sizes_;
  std::optional<std::multimap<uint64_t, Version>> redacted_;  // by size
};

// The baseline has only a redacted copy of a hidden file, or nothing, so its time has to tell.
bool hidden_file_is_intact(const Change& change) {
  const Layer& layer = *change.layer;
  return change.host.tree == &layer.host() && change.host.exists() &&
         layer.is_hidden(change.path) && !layer.baseline().is_exception(change.path) &&
         change.host.entry.changed_ns <= layer.baseline().checked_ns();
}

std::string describe_conflict(const Change& change) {
  const auto& [base, own, host] = std::tie(change.base, change.own, change.host);
  if (same_version(host, base) || hidden_file_is_intact(change)) return {};
  if (!host.exists()) {
    // This is also what an interrupted apply leaves between the two halves of a change of type.
    return base.is_directory() || own.is_directory() ? "" : "deleted on the host";
  }
  // An interrupted apply may leave a directory writable, be it an old one or a new.
  const Version& meant = base.is_directory() ? base : own;
  if (host.is_directory() && meant.is_directory() &&
      (!own.is_directory() || host.entry.mode == (meant.entry.mode | S_IRWXU))) {
    return {};
  }
  return base.exists() ? "changed on the host too" : "made on the host too";
}

bool needs_nothing(const Change& change, bool has_pending_children) {
  const auto& [base, own, host] = std::tie(change.base, change.own, change.host);
  if (same_version(host, own)) return true;
  if (!own.exists()) return host.entry.type == Entry::Type::kSpecial;
  if (!own.is_directory()) return false;
  // Both have made it, each with their own umask.
  if (host.is_directory() && !base.is_directory())
    return host.entry.mode != (own.entry.mode | S_IRWXU);
  return base.is_directory() &&
         (host.is_directory() ? same_version(base, own) : !has_pending_children);
}

}  // namespace

std::string_view Change::kind() const {
  const Version& from = before();
  const Version& to = after();
  if (!to.exists() || (to.is_directory() && from.exists() && !from.is_directory()))
    return "deleted";
  return from.exists() && from.is_directory() == to.is_directory() ? "modified" : "added";
}

std::string SizeGuard::why_too_large(const Entry& entry) {
  if (!entry.is_file()) return {};
  if (entry.size > kMaxFileSize) return "it is larger than " + format_bytes(kMaxFileSize);
  const uint64_t bytes = inodes_.insert(entry.inode).second ? entry.hole_bytes : entry.size;
  if (bytes > kMaxUnstoredBytes - unstored_bytes_)
    return "holes and hard links add up to more than " + format_bytes(kMaxUnstoredBytes);
  unstored_bytes_ += bytes;
  return {};
}

Result<LayerChanges> find_changes(Layer& layer, const ChangeFilter& filter) {
  return Comparer(layer, filter).run();
}

void compare_with_host(LayerChanges& changes, const Tree& host) {
  std::vector<Change> pending;
  for (Change& change : std::views::reverse(changes.pending)) {
    auto found = host.find(change.path);
    if (!found) {
      changes.left_out.push_back({change.path, found.error().message});
      continue;
    }
    change.host = std::move(*found);
    const bool has_children = !pending.empty() && is_within(pending.back().path, change.path);
    if (needs_nothing(change, has_children)) {
      if (!same_version(change.base, change.own)) changes.settled.push_back(std::move(change));
      continue;
    }
    change.conflict = describe_conflict(change);
    change.implied = has_children && (!change.host.exists() || !change.own.exists() ||
                                      same_version(change.base, change.own));
    change.result = change.own;
    pending.push_back(std::move(change));
  }
  std::ranges::reverse(pending);
  changes.pending = std::move(pending);
}

}  // namespace redoubt::workspace
