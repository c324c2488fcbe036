#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/result.h"

// What can be asked about a sandbox's changes, and the answers. They are plain values, which travel
// between the workspace worker and its parent. Paths are named as a review names them.
namespace redoubt::workspace {

using TextSink = std::function<Result<>(std::string_view)>;

struct PathError {
  std::string name;
  std::string reason;
  static void fields(auto& self, auto& visit) { visit(self.name, self.reason); }
};

struct ChangeSummary {
  bool has_changes = false;
  size_t files = 0;
  size_t commits = 0;
  // Work in the sandbox's home, such as a clone beside the project, which no apply brings back.
  Strings elsewhere;
  static void fields(auto& self, auto& visit) { visit(self.has_changes, self.files, self.commits); }
};

enum class PatchStyle : uint8_t {
  kExact,     // for `git apply`
  kEscaped,   // for a terminal
  kColoured,  // likewise
};

struct DiffRequest {
  enum class Form : uint8_t {
    kPatch,
    kStatistics,
    kJson,     // that of `diff --json`
    kListing,  // the API's JSON, with patches and refs
  };
  Form form = Form::kPatch;
  PatchStyle style = PatchStyle::kEscaped;
  Strings paths;  // none: everything, with what git ignores summarised
  // With this, the diff fails as kConflict unless the paths are as they were in that review.
  std::optional<std::string> expected_digest;
  // For the agent: leaves out each file that the user has changed too, as it was never shown that.
  bool is_for_sandbox = false;
  // Of a listing.
  bool has_patches = true;
  bool shows_renames = false;
  // In place of the project: a directory of the sandbox's image, or its /workspace. It is absolute.
  std::string directory;

  static void fields(auto& self, auto& visit) {
    visit(self.form, self.style, self.paths, self.expected_digest, self.is_for_sandbox,
          self.has_patches, self.shows_renames, self.directory);
  }
};

// The three sides of a conflict between lines, and the file with conflict markers.
struct ConflictSides {
  std::string name;
  std::string base;
  std::string host;
  std::string own;
  std::string marked;
  static void fields(auto& self, auto& visit) {
    visit(self.name, self.base, self.host, self.own, self.marked);
  }
};

struct Conflicts {
  std::string digest;
  std::vector<ConflictSides> files;
  static void fields(auto& self, auto& visit) { visit(self.digest, self.files); }
};

// All that a person has to decide on before an apply.
struct ReviewOutline {
  struct Item {
    std::string name;
    std::string kind;  // empty where only commits change the path
    std::string hold;
    std::string conflict;
    bool is_hidden = false;
    bool is_in_commits = false;
    std::optional<ConflictSides> sides;
    static void fields(auto& self, auto& visit) {
      visit(self.name, self.kind, self.hold, self.conflict, self.is_hidden, self.is_in_commits,
            self.sides);
    }
  };
  std::vector<Item> items;
  Strings with_other_versions;  // held paths at which commits have another file
  Strings rewrites;             // branches
  std::string digest;
  std::string statistics;
  static void fields(auto& self, auto& visit) {
    visit(self.items, self.with_other_versions, self.rewrites, self.digest, self.statistics);
  }
};

struct ApplyRequest {
  Strings paths;      // none: everything, and the commits too
  Strings trusted;    // held files that may be applied
  Strings overwrite;  // conflicts in which the sandbox's version wins
  Strings markers;    // conflicts that are written with conflict markers
  // Conflicts that the user has merged by hand, with the content of each.
  std::map<std::string, std::string> resolved;
  Strings rewrites;  // branches whose commits the sandbox's may replace
  // Files, or summarised directories, that stay even where a directory above them is named.
  std::set<std::string> declined;
  // Declines all the changes at and beneath these. It is an error if one has none.
  Strings except;
  std::string branch;  // everything goes there, and the work tree is not touched
  std::string expected_digest;
  bool signs = false;    // if the user signs their commits
  std::string live_run;  // what tells this run from others, where the sandbox is live

  static void fields(auto& self, auto& visit) {
    visit(self.paths, self.trusted, self.overwrite, self.markers, self.resolved, self.rewrites,
          self.declined, self.except, self.branch, self.expected_digest, self.signs, self.live_run);
  }
};

struct ApplyReport {
  std::string id;  // in the history; empty where nothing was changed
  size_t files = 0;
  Strings restored;  // of an undo, its files
  Strings notes;
  std::vector<PathError> held;
  std::vector<PathError> conflicts;
  std::vector<PathError> failures;
  Strings marked;   // written with conflict markers
  Strings waiting;  // commits, and the files that go with them
  Strings paths_to_trust;
  Strings hidden_paths_to_trust;
  Strings branches_to_rewrite;
  bool has_conflicting_lines = false;
  // Everything is on a branch, though the sandbox still differs from the work tree.
  bool is_all_on_branch = false;

  bool is_complete() const {
    return held.empty() && conflicts.empty() && failures.empty() && waiting.empty() &&
           marked.empty();
  }
  static void fields(auto& self, auto& visit) {
    visit(self.id, self.files, self.restored, self.notes, self.held, self.conflicts, self.failures,
          self.marked, self.waiting, self.paths_to_trust, self.hidden_paths_to_trust,
          self.branches_to_rewrite, self.has_conflicting_lines, self.is_all_on_branch);
  }
};

// What an apply or an undo is about to change, for the journal.
struct Announcement {
  struct File {
    std::string path;
    std::string change;  // of an apply
    std::string sha256;  // of what an apply writes, if anything
    static void fields(auto& self, auto& visit) { visit(self.path, self.change, self.sha256); }
  };
  std::vector<File> files;
  std::vector<std::pair<std::string, std::string>> refs;  // each with its new object
  std::string digest;
  static void fields(auto& self, auto& visit) { visit(self.files, self.refs, self.digest); }
};
// If it fails, nothing is changed.
using Announce = std::function<Result<>(const Announcement&)>;

// The files and refs that an apply changed.
struct ApplySummary {
  Strings files;
  Strings refs;
  std::string problem;  // why its undo log cannot be read
  std::string fix;
  static void fields(auto& self, auto& visit) {
    visit(self.files, self.refs, self.problem, self.fix);
  }
};

struct SyncReport {
  std::vector<PathError> clashes;
  // Why nothing was brought in, but for hiding what has to be hidden. Empty where it was.
  std::string paused;
  static void fields(auto& self, auto& visit) { visit(self.clashes, self.paused); }
};

struct WatchResult {
  // Something may have changed in a directory before it was watched.
  bool has_new = false;
  bool is_incomplete = false;  // the user's limit on watches has been reached
  static void fields(auto& self, auto& visit) { visit(self.has_new, self.is_incomplete); }
};

struct FollowReport {
  SyncReport sync;
  WatchResult watches;
  bool is_unsettled = false;  // the host's git is at work, so nothing was done
  bool has_news = false;
  static void fields(auto& self, auto& visit) {
    visit(self.sync, self.watches, self.is_unsettled, self.has_news);
  }
};

}  // namespace redoubt::workspace
