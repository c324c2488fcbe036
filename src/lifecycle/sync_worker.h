#pragma once

#include "base/text.h"

namespace redoubt::lifecycle {

constexpr const char* kSyncWorkerRole = "--internal-sync";
// The inotify instance to which it adds watches. Without one, the descriptor is /dev/null.
constexpr int kWatchesFd = 3;

// The words after the role are the sandbox's id, and then "sync", "live" or both.
int run_sync_worker(const Strings& words);

}  // namespace redoubt::lifecycle
