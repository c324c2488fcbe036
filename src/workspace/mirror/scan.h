#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "workspace/hiding/mask.h"
#include "workspace/mirror/manifest.h"

// Finds what has changed in a tree since a manifest was written, as `git status` does with its
// index: by a stat of each path, and a listing of only those directories that have changed.
namespace redoubt::workspace {

// One row of the manifest that is to be written.
struct ScannedRow {
  std::string_view path;
  ManifestRow row;
  const ManifestRow* old = nullptr;
  // Of a file, that its content has to be copied; of a directory, that it differs in the same way.
  bool is_dirty = false;
  bool is_carried = false;  // it was not looked at, and stays as it is
  bool may_link = false;
  const std::string* redacted = nullptr;
};

struct Scan {
  std::vector<ScannedRow> rows;   // in tree order
  std::deque<std::string> paths;  // those that the old manifest does not have
  int64_t started_ns = 0;
};

struct ScanOptions {
  // Large trees, dependency directories and large files keep the rows that they have.
  bool skips_bulk = false;
  // The hiding rules are others than the old manifest's.
  bool replans_all = false;
};

// For each row, whether the tree now has something else there. Empty where nothing has changed.
std::vector<char> find_stale_rows(const Directory& tree, const TreeManifest& old, bool skips_bulk);

// Shows the planner what it has to see again. `old` may be null.
Result<Scan> scan_tree(const Directory& tree, const TreeManifest* old,
                       const std::vector<char>& stale, const ScanOptions& options,
                       MaskPlanner& planner);

// Whether a change time is too recent to rule out a second change with the same one.
bool is_racy(int64_t changed_ns, int64_t now_ns);

}  // namespace redoubt::workspace
