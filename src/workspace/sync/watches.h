#pragma once

#include "workspace/layer.h"

// The inotify watches that tell a supervisor when to sync. Dependency directories, large ignored
// trees and git's objects are not watched.
namespace redoubt::workspace {

struct WatchResult {
  // Something may have changed in a directory before it was watched.
  bool has_new = false;
  bool is_incomplete = false;  // the user's limit on watches has been reached
};

// The host's directories that the snapshot has.
void watch_host(int inotify, const Directory& host, const Snapshot& snapshot, WatchResult& result);

// The directories of a running sandbox's view, through its own mount beneath `root`.
void watch_view(int inotify, const Layer& layer, const Directory& root, WatchResult& result);

}  // namespace redoubt::workspace
