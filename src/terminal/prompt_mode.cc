// Prompt mode: the relay takes the user's terminal from the sandbox, to show a question.
#include <unistd.h>

#include "base/clock.h"
#include "terminal/terminal_relay.h"

namespace redoubt::terminal {
namespace {

// Switch to the alternate screen, with bracketed paste on.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?2004h\x1b[0m\x1b[2J";
constexpr std::string_view kLeave = "\x1b[0m\x1b[2J\x1b[?2004l\x1b[?1049l";
constexpr size_t kMostKeptKeys = 65'536;
constexpr size_t kMostUndrawn = 65'536;

}  // namespace

bool TerminalRelay::enter_prompt_mode(KeyHandler on_keys) {
  if (!has_keyboard_ && tcgetattr(user_.input, &original_) < 0) return false;
  if (paster_) paster_->interrupt();
  is_paused_ = true;
  loop_.forget(inner_.get());
  const std::scoped_lock lock(output_mutex_);
  writer_.await_written(kStallMs);
  termios raw = original_;
  cfmakeraw(&raw);
  restorer_->note_raw(original_, raw);
  restorer_->note_modes(kLeave);
  tcsetattr(user_.input, TCSANOW, &raw);
  const uint64_t query_end = writer_.add(concat(filter_.modes().suspend(), kEnter, kStatusQuery));
  prompt_mode_ = PromptMode{.on_keys = std::move(on_keys),
                            .awaited_replies = filter_.status_queries() + ++own_status_queries_,
                            .query_end = query_end,
                            .deadline_ms = steady_clock_ms() + kReplyWaitMs};
  loop_.watch(user_.input, [this] { read_lent_keys(); });
  return true;
}

bool TerminalRelay::has_caught_up() const {
  return prompt_mode_ && (status_replies_ >= prompt_mode_->awaited_replies ||
                          (writer_.has_written(prompt_mode_->query_end) &&
                           steady_clock_ms() > prompt_mode_->deadline_ms));
}

void TerminalRelay::read_lent_keys() {
  const std::string input = read_available(user_.input);
  if (input.empty() && errno != EAGAIN) loop_.forget(user_.input);
  if (input.empty() || !prompt_mode_) return;
  const bool is_for_sandbox = !has_caught_up();
  if (is_for_sandbox && prompt_mode_->earlier_keys.size() < kMostKeptKeys)
    prompt_mode_->earlier_keys += input;
  // The handler may end prompt mode, and must not see these bytes as having come after the
  // question.
  const KeyHandler handler = prompt_mode_->on_keys;
  handler(input);
  count_replies(input);
  if (!prompt_mode_ || !is_for_sandbox || status_replies_ < prompt_mode_->awaited_replies) return;
  std::string& earlier = prompt_mode_->earlier_keys;
  earlier.resize(std::min(earlier.rfind(kStatusReply), earlier.size()));
}

void TerminalRelay::draw(std::string_view bytes) {
  if (!prompt_mode_) return;
  // The terminal's time to reply starts when it has been sent the query.
  if (!writer_.has_written(prompt_mode_->query_end))
    prompt_mode_->deadline_ms = steady_clock_ms() + kReplyWaitMs;
  if (writer_.unwritten() <= kMostUndrawn && std::exchange(prompt_mode_->drawn, bytes) != bytes)
    writer_.add(bytes);
}

// Reads the reply to our query, which is neither for the sandbox nor for the shell.
void TerminalRelay::await_caught_up() {
  while (!has_caught_up() && wait_for(user_.input, POLLIN, kReplyWaitMs)) {
    const std::string input = read_available(user_.input);
    if (input.empty()) break;
    count_replies(input);
  }
}

void TerminalRelay::leave_prompt_mode() {
  if (!prompt_mode_) return;
  loop_.forget(user_.input);
  const bool is_ours = user_.is_in_foreground();
  writer_.await_written(kStallMs);
  if (writer_.has_written(prompt_mode_->query_end)) {
    if (is_ours) await_caught_up();
    status_replies_ = std::max(status_replies_, prompt_mode_->awaited_replies);
  } else {
    is_reply_overdue_ = true;
  }
  if (has_keyboard_) unsent_keys_ += prompt_mode_->earlier_keys;
  prompt_mode_.reset();
  {
    const std::scoped_lock lock(output_mutex_);
    const termios& settings = has_keyboard_ ? raw_ : original_;
    if (is_ours) {
      tcflush(user_.input, TCIFLUSH);
      tcsetattr(user_.input, TCSANOW, &settings);
    }
    if (has_keyboard_) {
      restorer_->note_raw(original_, raw_);
    } else {
      restorer_->note_restored();
    }
    const std::string drawing = screen_.drawing();
    show(concat(kLeave, filter_.modes().resume(has_keyboard_),
                adds_returns_ ? replace_all(drawing, "\r\n", "\n") : drawing));
    is_paused_ = false;
  }
  pause_ended_.notify_all();
  if (has_keyboard_) send_keys();
}

}  // namespace redoubt::terminal
