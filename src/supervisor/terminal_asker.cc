#include "supervisor/terminal_asker.h"

#include <algorithm>

#include "base/clock.h"
#include "base/report.h"

namespace redoubt::supervisor {
namespace {

constexpr int64_t kTickMs = 50;
// Keys count only after this long without any, so that none that was meant for the agent, or for
// the question before, is taken for an answer.
constexpr int64_t kQuietMs = 600;
// The screen stays this long after a question ends, so that a late answer is not typed into the
// agent.
constexpr int64_t kLingerMs = 1000;
// If an answer was half typed, the screen stays until Enter, or until this long after the last key.
constexpr int64_t kUnfinishedLineMs = 3000;

}  // namespace

TerminalAsker::TerminalAsker(EventLoop& loop, approvals::QuestionSource& approvals,
                             Console& console)
    : loop_(loop), approvals_(approvals), console_(console) {
  approvals.add_asker([this] {
    if (!std::exchange(is_ticking_, true)) tick();
  });
}

// Half an answer must not go to the user's shell, so a question that is on screen stays briefly
// first.
void TerminalAsker::leave() {
  has_left_ = true;
  if (screen_ && console_.is_in_prompt_mode()) {
    screen_->takes_keys = false;
    screen_->note = "The command has ended. To see what still waits: redoubt approvals";
    draw();
    for (const int64_t until = steady_clock_ms() + kLingerMs; steady_clock_ms() < until;) {
      loop_.after(kTickMs, [] {});
      loop_.turn();
    }
  }
  screen_.reset();
  console_.leave_prompt_mode();
}

void TerminalAsker::tick() {
  if (has_left_) return;
  keep_up();
  is_ticking_ = screen_ || !approvals_.open_questions().empty();
  if (is_ticking_) loop_.after(kTickMs, [this] { tick(); });
}

void TerminalAsker::keep_up() {
  const int64_t now = steady_clock_ms();
  if (!console_.is_in_prompt_mode()) screen_.reset();
  if (now < linger_until_ms_) return;
  const std::vector<approvals::OpenQuestion> open = approvals_.open_questions();
  const auto shown =
      screen_ ? std::ranges::find(open, screen_->question.id, &approvals::OpenQuestion::id)
              : open.end();
  if (screen_ && shown != open.end()) {
    // Keys cannot be an answer to a question that a stalled terminal has not been sent.
    if (!screen_->takes_keys && !console_.has_shown_all()) quiet_since_ms_ = now;
    const bool is_ready = console_.has_caught_up() && now - quiet_since_ms_ >= kQuietMs;
    screen_->takes_keys = screen_->takes_keys || is_ready;
    screen_->question.waiting = shown->waiting;
    screen_->others = open.size() - 1;
    draw();
  } else if (screen_ && !screen_->question.id.empty()) {
    screen_->takes_keys = false;
    screen_->note = "This is over: it timed out, was withdrawn, or was answered elsewhere.";
    draw();
    screen_->question.id.clear();
    is_line_unfinished_ = !line_.text().empty();
    linger();
  } else if (console_.is_stalled()) {
    // Entering and leaving prompt mode wait for the terminal, so neither is begun now.
    draw();
  } else if (open.empty()) {
    if (screen_ && !console_.has_caught_up()) return;
    screen_.reset();
    console_.leave_prompt_mode();
  } else if (screen_ || borrow()) {
    show(open.front());
  } else if (std::exchange(announced_, open.front().id) != announced_ && console_.may_write()) {
    say("a sandbox in the background needs your approval: use fg, or redoubt approvals");
  }
}

void TerminalAsker::linger() {
  linger_until_ms_ = steady_clock_ms() + (is_line_unfinished_ ? kUnfinishedLineMs : kLingerMs);
}

bool TerminalAsker::borrow() {
  line_ = {};
  return console_.enter_prompt_mode(
      [this](std::string_view input) { take_keys(input, console_.has_caught_up()); });
}

void TerminalAsker::show(const approvals::OpenQuestion& question) {
  screen_ = approvals::QuestionScreen{.question = question};
  line_.clear();
  quiet_since_ms_ = steady_clock_ms();
  draw();
}

void TerminalAsker::take_keys(std::string_view input, bool is_after_question) {
  const bool counts = screen_ && screen_->takes_keys && is_after_question;
  const terminal::TypedLine::Event event = line_.take(input, counts);
  quiet_since_ms_ = steady_clock_ms();
  // The rest of an answer is neither for the next question nor for the agent.
  if (quiet_since_ms_ < linger_until_ms_) {
    if (input.find_first_of("\r\n\x03") != std::string_view::npos) is_line_unfinished_ = false;
    linger();
  }
  if (!screen_ || !counts) return;
  screen_->note.clear();
  if (event == terminal::TypedLine::Event::kTab) ++screen_->page;
  if (event == terminal::TypedLine::Event::kInterrupted) line_.take("n", true);
  if (event == terminal::TypedLine::Event::kEntered ||
      event == terminal::TypedLine::Event::kInterrupted)
    take_line();
  screen_->typed = line_.text();
  keep_up();
}

void TerminalAsker::take_line() {
  if (!screen_) return;
  const std::optional<approvals::TypedAnswer> typed =
      approvals::parse_typed_answer(line_.text(), screen_->question);
  Result<> answered = fail("type one of the letters above");
  if (typed && typed->answer.approves() && line_.came_in_a_burst()) {
    answered = fail("that looks like a paste; type it");
  } else if (typed && typed->is_for_all) {
    approvals_.deny_all(typed->answer.by);
    answered = {};
  } else if (typed) {
    answered = approvals_.answer(screen_->question.id, typed->answer);
  }
  line_.clear();
  if (answered) {
    screen_->question.id.clear();
    screen_->takes_keys = false;
  } else {
    screen_->note = answered.error().message;
  }
}

void TerminalAsker::draw() {
  const winsize size = console_.size();
  if (screen_) console_.draw(screen_->draw(size.ws_col, size.ws_row));
}

}  // namespace redoubt::supervisor
