// The sync worker handles one batch of file events for a running sandbox, and exits. It is a client
// of the supervisor that started it, as `redoubt sync` and `redoubt apply` are, so that a
// supervisor reads no file of the project's or the sandbox's. It prints one JSON object, which says
// how it went.
#include "lifecycle/sync_worker.h"

#include <unistd.h>

#include "lifecycle/locked_sandbox.h"

namespace redoubt::lifecycle {
namespace {

Result<JsonObject> handle_batch(const std::string& id, bool syncs, bool is_live) {
  const store::Host host = TRY(store::Host::discover());
  const store::State state = TRY(store::State::open(host));
  const auto sandbox =
      TRY(LockedSandbox::lock(host, state, id, LockedSandbox::Freeze::kWhenNeeded));
  if (!sandbox->is_running()) return JsonObject();
  const workspace::FollowReport followed =
      TRY(sandbox->follow(control::kWatchesFd, syncs, is_live));
  JsonObject outcome;
  if (is_live && !followed.is_unsettled) {
    const workspace::ApplyReport report = TRY(sandbox->apply_live());
    if (!report.failures.empty())
      outcome.text("problem", concat("cannot apply ", report.failures[0].name, ": ",
                                     report.failures[0].reason));
  }
  outcome.flag("unsettled", followed.is_unsettled).flag("again", followed.watches.has_new);
  return outcome.flag("polls", followed.watches.is_incomplete).text("paused", followed.sync.paused);
}

}  // namespace

int run_sync_worker(const Strings& words) {
  if (words.empty()) return 1;
  auto outcome = handle_batch(words[0], contains(words, "sync"), contains(words, "live"));
  if (!outcome) {
    const bool passes =
        outcome.error().kind == ErrorKind::kSuspended || outcome.error().is_hang_up();
    outcome =
        JsonObject().flag("unsettled", true).text("problem", passes ? "" : outcome.error().message);
  }
  return write_all(STDOUT_FILENO, outcome->str()) ? 0 : 1;
}

}  // namespace redoubt::lifecycle
