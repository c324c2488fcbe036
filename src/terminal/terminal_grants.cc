// The part of the relay that acts on the policy's [terminal] table.
#include <unistd.h>

#include <set>

#include "base/process.h"
#include "base/report.h"
#include "terminal/terminal_relay.h"

namespace redoubt::terminal {

Result<> TerminalRelay::use_grants() {
  const TerminalGrants& grants = access_.grants;
  // Piped output can reach the terminal unfiltered, and have it reply with a path or a Ctrl+V.
  if (grants.images && isatty(STDOUT_FILENO) != 0 && isatty(STDERR_FILENO) != 0) {
    paster_.emplace(loop_, access_, [this](std::string_view keys) {
      unsent_keys_ += keys;
      if (has_keyboard_ && !prompt_mode_) send_keys();
    });
  }
  if (!grants.notifications && !grants.clipboard_write) return {};
  if (grants.clipboard_write)
    say("the sandbox may write your clipboard, as terminal.clipboard_write allows");
  filter_.requests().allow(grants, !variable(current_environment(), "TMUX").empty());
  events_ready_ = TRY(make_pipe());
  loop_.watch(events_ready_.first.get(), [this] {
    read_available(events_ready_.first.get());
    record_requests();
  });
  return {};
}

// Requests are sent apart from the other output, which is replayed after a question.
void TerminalRelay::pass_requests() {
  const std::vector<TerminalEvent> events = filter_.requests().take_events();
  if (!events.empty()) {
    const std::scoped_lock lock(events_mutex_);
    if (events_.empty()) ignore_failure(write_all(events_ready_.second.get(), "!"));
    events_.insert(events_.end(), events.begin(), events.end());
  }
  if (const std::string output = filter_.requests().take_output(); !output.empty()) show(output);
}

void TerminalRelay::record_requests() {
  std::unique_lock lock(events_mutex_);
  const std::vector<TerminalEvent> events = std::exchange(events_, {});
  lock.unlock();
  for (const TerminalEvent& event : events) access_.record(event);
}

// At the end, when the lines cannot disturb what the sandbox has drawn.
void TerminalRelay::report_grants_used() {
  loop_.forget(events_ready_.first.get());
  record_requests();
  for (const TerminalEvent& event : filter_.requests().refusals()) {
    access_.record(event);
    say(concat(event.is_clipboard ? "a write to the clipboard" : "a notification",
               " was dropped: ", event.refusal));
  }
  if (!paster_) return;
  // A sandbox can hide text on its screen, so the user may have pasted more than they saw.
  for (const std::string& source : std::set(paster_->brought().begin(), paster_->brought().end()))
    say("an image was brought in from " + source);
}

}  // namespace redoubt::terminal
