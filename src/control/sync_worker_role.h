#pragma once

namespace redoubt::control {

// The words after it are the sandbox's id, and then "sync", "live" or both.
constexpr const char* kSyncWorkerRole = "--internal-sync";
// The inotify instance to which the worker adds watches. Without one, it is /dev/null.
constexpr int kWatchesFd = 3;

}  // namespace redoubt::control
