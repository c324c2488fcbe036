#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "workspace/history/history.h"
#include "workspace/review/review.h"

namespace redoubt::workspace {

// Paths are named as a review names them.
struct ApplyRequest {
  Strings paths;      // none: everything, and the commits too
  Strings trusted;    // held files that may be applied
  Strings overwrite;  // conflicts in which the sandbox's version wins
  Strings markers;    // conflicts that are written with conflict markers
  // Conflicts that the user has merged by hand, with the content of each.
  std::map<std::string, std::string> resolved;
  Strings rewrites;  // branches whose commits the sandbox's may replace
  // Files, or summarised directories, that stay even where a directory above them is named.
  PathSet declined;
  std::string branch;  // everything goes there, and the work tree is not touched
  std::string expected_digest;
  bool signs = false;    // if the user signs their commits
  std::string live_run;  // what tells this run from others, where the sandbox is live
};

struct PathError {
  std::string name;
  std::string reason;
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
};

// Writes the journal's record. If it fails, nothing is changed.
using Announce = std::function<Result<>(const JsonObject& fields)>;

struct ApplyContext {
  LayerList& layers;
  const HostGit& git;
  const History& history;
  ApplyRecord record;  // for the history
  Announce announce;
};

// Writes the reviewed changes to the host, and moves the baselines on to what it has written.
Result<ApplyReport> apply_review(const Review& review, const ApplyRequest& request,
                                 const ApplyContext& context);

}  // namespace redoubt::workspace
