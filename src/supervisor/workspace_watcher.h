#pragma once

#include "base/event_loop.h"
#include "base/process.h"

namespace redoubt::supervisor {

// Starts a sync worker for each settled batch of file events in the project or, where the sandbox
// is live, in its view. Without inotify it does so every few seconds.
class WorkspaceWatcher {
 public:
  struct Settings {
    std::string sandbox_id;
    Environment environment;
    bool syncs = false;
    bool is_live = false;
  };
  // Told why the user's saves have stopped showing inside, or what has failed.
  using Tell = std::function<void(const Error& notice)>;

  WorkspaceWatcher(EventLoop& loop, Settings settings, Tell tell);
  WorkspaceWatcher(const WorkspaceWatcher&) = delete;
  WorkspaceWatcher& operator=(const WorkspaceWatcher&) = delete;
  ~WorkspaceWatcher();

 private:
  void schedule(int64_t delay_ms);
  void take_events();
  void start_when_settled();
  Result<> start_worker();
  void take_outcome();

  EventLoop& loop_;
  Settings settings_;
  Tell tell_;
  Fd inotify_;
  Fd worker_;  // its output, while one runs
  std::string output_;
  bool is_scheduled_ = false;
  bool has_events_ = false;
  int64_t first_event_ms_ = 0;
  int64_t last_event_ms_ = 0;
  int64_t started_ms_ = 0;
  int64_t rests_until_ms_ = 0;
  int64_t retry_ms_ = 0;
  std::string last_notice_;
};

}  // namespace redoubt::supervisor
