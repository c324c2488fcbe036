#include "workspace/worker/sync/watches.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "workspace/host_run_files.h"
#include "workspace/survey.h"

namespace redoubt::workspace {
namespace {

// Without IN_ATTRIB, a chmod would go unseen. With IN_MASK_CREATE, a second watch fails.
constexpr uint32_t kEvents = IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR |
                             IN_EXCL_UNLINK | IN_MASK_CREATE;

bool is_worth_watching(std::string_view path, bool is_git_directory) {
  const bool is_gits = is_git_directory || path.starts_with(".git/") || has_text(path, "/.git/");
  if (!is_gits) return dependency_tree_of(path).empty();
  const Strings parts = split(path, '/');
  return !contains(parts, "objects") && !contains(parts, "logs") && !contains(parts, "lfs");
}

// Whether the watch is new.
bool add_watch(int inotify, const Directory& top, const std::string& path, WatchResult& result) {
  const auto directory = top.open_file(path, O_PATH | O_DIRECTORY);
  if (!directory) return false;
  const bool is_new = inotify_add_watch(inotify, proc_path(directory->get()).c_str(), kEvents) >= 0;
  result.has_new = result.has_new || is_new;
  result.is_incomplete = result.is_incomplete || (!is_new && errno != EEXIST && errno != EACCES);
  return is_new;
}

void watch_rows(int inotify, const Directory& top, const Snapshot& snapshot, bool is_git_directory,
                WatchResult& result) {
  const auto rows = snapshot.manifest().rows();
  for (size_t i = 0; i < rows.size() && !result.is_incomplete; ++i) {
    if (!rows[i].is_directory()) continue;
    const std::string_view path = snapshot.manifest().path_of(rows[i]);
    if (rows[i].has(ManifestRow::kInLargeTree | ManifestRow::kHidden) ||
        !is_worth_watching(path, is_git_directory)) {
      i += rows[i].descendants;
    } else {
      add_watch(inotify, top, std::string(path), result);
    }
  }
}

void watch_written(int inotify, const Layer& layer, const Directory& mount,
                   const std::string& directory, WatchResult& result) {
  const auto entries = layer.written().entries(directory);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    const std::string path = join_path(directory, entry.name);
    if (entry.type != DT_DIR || result.is_incomplete || path.size() > kMaxPathLength ||
        !is_worth_watching(path, layer.is_git_directory())) {
      continue;
    }
    add_watch(inotify, mount, path, result);
    watch_written(inotify, layer, mount, path, result);
  }
}

}  // namespace

void watch_host(int inotify, const Directory& host, const Snapshot& snapshot, WatchResult& result) {
  watch_rows(inotify, host, snapshot,
             snapshot.at("HEAD").exists() && snapshot.at("objects").exists(), result);
}

void watch_view(int inotify, const Layer& layer, const Directory& root, WatchResult& result) {
  const auto mount = root.subdirectory(layer.host().path().substr(1));
  if (!mount) return;
  // The snapshot's directories stay the same for the whole run.
  if (add_watch(inotify, *mount, "", result))
    watch_rows(inotify, *mount, layer.lower(), layer.is_git_directory(), result);
  watch_written(inotify, layer, *mount, "", result);
}

}  // namespace redoubt::workspace
