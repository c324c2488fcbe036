#pragma once

#include "workspace/reports.h"
#include "workspace/worker/layer.h"

// The inotify watches that tell a supervisor when to sync. Dependency directories, large ignored
// trees and git's objects are not watched.
namespace redoubt::workspace {

// The host's directories that the snapshot has.
void watch_host(int inotify, const Directory& host, const Snapshot& snapshot, WatchResult& result);

// The directories of a running sandbox's view, through its own mount beneath `root`.
void watch_view(int inotify, const Layer& layer, const Directory& root, WatchResult& result);

}  // namespace redoubt::workspace
