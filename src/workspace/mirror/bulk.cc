#include "workspace/mirror/bulk.h"

#include "base/path.h"
#include "workspace/host_run_files.h"

namespace redoubt::workspace {
namespace {

constexpr uint64_t kLargeFileBytes = 16 * kMiB;
constexpr uint64_t kLargeTreeBytes = 64 * kMiB;
constexpr uint64_t kLargeTreeFiles = 1000;

// The directories with so much that is new beneath them that copying it would be felt.
std::vector<size_t> find_large_directories(const Scan& scan) {
  const size_t count = scan.rows.size();
  std::vector<uint64_t> files(count + 1);
  std::vector<uint64_t> bytes(count + 1);
  for (size_t i = 0; i < count; ++i) {
    const ScannedRow& one = scan.rows[i];
    const bool is_new = one.is_dirty && !one.row.is_directory() &&
                        !one.row.has(ManifestRow::kGitObject | ManifestRow::kInLargeTree);
    files[i + 1] = files[i] + (is_new ? 1 : 0);
    bytes[i + 1] = bytes[i] + (is_new ? one.row.size : 0);
  }
  std::vector<size_t> large;
  for (size_t i = 1; i < count; ++i) {
    const size_t end = i + 1 + scan.rows[i].row.descendants;
    if (files[end] - files[i + 1] >= kLargeTreeFiles ||
        bytes[end] - bytes[i + 1] >= kLargeTreeBytes)
      large.push_back(i);
  }
  return large;
}

void mark_large_trees(Scan& scan, const Directory& tree, const HostGit& git, bool has_git) {
  const std::vector<size_t> large = find_large_directories(scan);
  Strings asked;
  for (const size_t index : large) asked.push_back(concat(scan.rows[index].path, "/"));
  const PathSet ignored = has_git ? git.ignored_among(tree.path(), asked) : PathSet();
  const PathSet tracked = git.tracked_among(tree.path(), {ignored.begin(), ignored.end()});
  for (const size_t index : large) {
    const std::string path(scan.rows[index].path);
    const bool is_bulk = has_git ? ignored.contains(path + "/") && !has_within(tracked, path)
                                 : !dependency_tree_of(path).empty();
    // People keep their other checkouts in ignored directories, and edit them.
    if (!is_bulk || tree.has(join_path(path, ".git"))) continue;
    for (size_t i = index; i <= index + scan.rows[index].row.descendants; ++i)
      scan.rows[i].row.flags |= ManifestRow::kInLargeTree;
  }
}

}  // namespace

void mark_bulk(Scan& scan, const Directory& tree, const HostGit& git) {
  const bool has_git = !find_git_directories(tree.path()).common.empty();
  mark_large_trees(scan, tree, git, has_git);
  std::vector<ScannedRow*> large;
  Strings paths;
  for (ScannedRow& one : scan.rows) {
    if (!one.is_dirty || one.row.type != Entry::Type::kFile) continue;
    one.may_link = one.row.has(ManifestRow::kInLargeTree);
    if (one.may_link || one.row.size < kLargeFileBytes) continue;
    large.push_back(&one);
    if (has_git && !one.row.has(ManifestRow::kGitObject)) paths.emplace_back(one.path);
  }
  const PathSet tracked = git.tracked_among(tree.path(), paths);
  for (ScannedRow* one : large) one->may_link = !tracked.contains(std::string(one->path));
}

}  // namespace redoubt::workspace
