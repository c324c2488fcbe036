#pragma once

#include "approvals/question_screen.h"
#include "approvals/question_source.h"
#include "supervisor/console.h"
#include "terminal/typed_line.h"

namespace redoubt::supervisor {

// Puts the open questions to the person at a terminal of `run` or `exec`, one after another.
class TerminalAsker {
 public:
  TerminalAsker(EventLoop& loop, approvals::QuestionSource& approvals, Console& console);

  // The terminal's command has ended, though questions of the sandbox may stay open.
  void leave();

 private:
  void keep_up();
  void tick();
  void linger();
  bool borrow();
  void show(const approvals::OpenQuestion& question);
  void take_keys(std::string_view input, bool is_after_question);
  void take_line();
  void draw();

  EventLoop& loop_;
  approvals::QuestionSource& approvals_;
  Console& console_;
  std::optional<approvals::QuestionScreen> screen_;  // while the terminal is ours
  terminal::TypedLine line_;
  int64_t quiet_since_ms_ = 0;
  int64_t linger_until_ms_ = 0;
  bool is_line_unfinished_ = false;
  bool is_ticking_ = false;
  bool has_left_ = false;
  std::string announced_;
};

}  // namespace redoubt::supervisor
