#include "supervisor/workspace_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/json.h"
#include "control/sync_worker_role.h"

namespace redoubt::supervisor {
namespace {

// A short command has ended by then, and pays nothing.
constexpr int64_t kFirstLookMs = 300;
constexpr int64_t kSettleMs = 100;
constexpr int64_t kLongestBatchMs = 600;
constexpr int64_t kPollMs = 2000;

}  // namespace

WorkspaceWatcher::WorkspaceWatcher(EventLoop& loop, Settings settings, Tell tell)
    : loop_(loop), settings_(std::move(settings)), tell_(std::move(tell)) {
  if (settings_.syncs || settings_.is_live) schedule(kFirstLookMs);
}

WorkspaceWatcher::~WorkspaceWatcher() {
  loop_.forget(inotify_.get());
  loop_.forget(worker_.get());
}

void WorkspaceWatcher::schedule(int64_t delay_ms) {
  if (worker_ || std::exchange(is_scheduled_, true)) return;
  loop_.after(delay_ms, [this] {
    is_scheduled_ = false;
    start_when_settled();
  });
}

// What they say does not matter: the worker looks at the whole project.
void WorkspaceWatcher::take_events() {
  std::array<char, 16384> events;
  ignore_failure(read(inotify_.get(), events.data(), events.size()));
  last_event_ms_ = steady_clock_ms();
  if (!std::exchange(has_events_, true)) first_event_ms_ = last_event_ms_;
  schedule(kSettleMs);
}

void WorkspaceWatcher::start_when_settled() {
  const int64_t settled = std::min(last_event_ms_ + kSettleMs, first_event_ms_ + kLongestBatchMs);
  if (const int64_t wait = std::max(settled, rests_until_ms_) - steady_clock_ms(); wait > 0)
    return schedule(wait);
  has_events_ = false;
  if (!start_worker()) schedule(kPollMs);
}

Result<> WorkspaceWatcher::start_worker() {
  if (!inotify_) {
    inotify_ = Fd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
    if (inotify_) loop_.watch(inotify_.get(), [this] { take_events(); });
  }
  FdPair output = TRY(make_pipe());
  TRY(spawn({.path = "/proc/self/exe",
             .arguments = {"redoubt", control::kSyncWorkerRole, settings_.sandbox_id,
                           settings_.syncs ? "sync" : "", settings_.is_live ? "live" : ""},
             .environment = settings_.environment,
             .descriptors = {-1, output.second.get(), -1, inotify_.get()},
             // Ctrl-C and Ctrl-Z are for the command.
             .prepare = [] { return check(setsid(), "cannot leave the terminal"); }}));
  started_ms_ = steady_clock_ms();
  worker_ = std::move(output.first);
  loop_.watch(worker_.get(), [this] { take_outcome(); });
  return {};
}

void WorkspaceWatcher::take_outcome() {
  std::array<char, 4096> block;
  if (const ssize_t size = read(worker_.get(), block.data(), block.size()); size > 0) {
    output_.append(block.data(), size);
    return;
  }
  loop_.forget(worker_.get());
  worker_.close();
  const auto parsed = JsonValue::parse(std::exchange(output_, {}));
  const JsonValue outcome = parsed.value_or(JsonValue());
  // The sandbox is frozen for part of each batch, so it gets at least as long again to run.
  const int64_t took_ms = steady_clock_ms() - started_ms_;
  rests_until_ms_ = steady_clock_ms() + std::min(took_ms, kPollMs);

  const std::string& paused = outcome["paused"].text();
  const std::string& problem = outcome["problem"].text();
  const bool must_retry = !parsed || outcome["unsettled"].flag();
  if (!must_retry || !problem.empty()) {
    const std::string& notice = problem.empty() ? paused : problem;
    if (std::exchange(last_notice_, notice) != notice && !notice.empty()) {
      tell_(problem.empty()
                ? Error{concat("your saves do not show in the sandbox for now: ", paused),
                        "it keeps its own tree; see redoubt sync"}
                : Error{"cannot keep the sandbox and the project in step: " + problem});
    }
  }
  retry_ms_ = must_retry ? std::clamp(2 * retry_ms_, kSettleMs, 5 * kPollMs) : 0;
  if (has_events_ || outcome["again"].flag()) {
    schedule(0);
  } else if (must_retry) {
    schedule(retry_ms_);
  } else if (outcome["polls"].flag()) {
    schedule(std::max(kPollMs, 10 * took_ms));
  }
}

}  // namespace redoubt::supervisor
