#pragma once

#include <memory>

#include "backend/backend.h"
#include "terminal/pipe_relay.h"
#include "terminal/queued_reports.h"
#include "terminal/terminal_relay.h"

namespace redoubt::supervisor {

// Joins the command's standard streams to redoubt's, and makes the sandbox one job of the user's
// shell: it stops with Ctrl-Z, and has the keyboard only while it is in the foreground.
class Console {
 public:
  // Plans the command's streams to match redoubt's own.
  static backend::StreamPlan plan();

  // What the console needs done to the command.
  struct Controls {
    std::function<void(int number)> signal;  // to its process group
    std::function<void(bool in_foreground)> resume;
    // As Freezer's functions.
    std::function<bool()> freeze;
    std::function<void()> release;
  };
  Console(EventLoop& loop, Controls command) : loop_(loop), command_(std::move(command)) {}

  Result<> start(const backend::StreamPlan& plan, backend::StreamEnds ends,
                 terminal::TerminalAccess access);
  bool has_closed(int descriptor) const { return pipes_ && pipes_->has_closed(descriptor); }
  bool has_keyboard() const { return terminal_ && terminal_->has_keyboard(); }

  void on_command_stopped(int signal);
  // Handles a signal to this process. Returns false if it has to be passed on to the command.
  bool take_signal(int number, bool from_terminal);
  // After `finish`: the kill(2) target that has yet to get the SIGINT that ended the command. A
  // shell leaves a loop only if both it and its child get the signal.
  std::optional<pid_t> interrupted() const { return interrupted_; }

  // For a question; see TerminalRelay. Prompt mode fails in the background, and ends by itself
  // where redoubt is stopped.
  bool enter_prompt_mode(terminal::TerminalRelay::KeyHandler on_keys);
  bool is_in_prompt_mode() const { return terminal_ && terminal_->is_in_prompt_mode(); }
  bool has_caught_up() const { return terminal_ && terminal_->has_caught_up(); }
  bool has_shown_all() const { return terminal_ && terminal_->has_shown_all(); }
  bool is_stalled() const { return terminal_ && terminal_->is_stalled(); }
  void draw(std::string_view bytes) const { terminal_->draw(bytes); }
  void leave_prompt_mode();
  winsize size() const;
  // Whether writing from the background would not stop redoubt.
  bool may_write() const;

  // The command has been told to end, so its last output will not wait long for a reader.
  void hurry() { is_hurried_ = true; }
  bool is_hurried() const { return is_hurried_; }
  // Shows the last output of a command that ended with this status, and restores the terminal. The
  // event loop keeps running while a reader is slow.
  Result<> finish(int status);

 private:
  Result<> start_relays(const backend::StreamPlan& plan, backend::StreamEnds ends,
                        terminal::TerminalAccess access);
  void on_continued();
  void on_resized() const;
  // `target` is as for kill.
  void suspend(pid_t target);
  void end_prompt_mode();
  void claim_keyboard();
  void watch_for_keyboard();
  void await_reader(const std::function<bool()>& has_caught_up);

  EventLoop& loop_;
  Controls command_;
  terminal::UserTerminal user_ = terminal::UserTerminal::find();
  std::unique_ptr<terminal::QueuedReports> reports_;
  std::unique_ptr<terminal::TerminalRelay> terminal_;
  std::unique_ptr<terminal::PipeRelay> pipes_;
  bool wants_keyboard_ = false;
  bool reads_terminal_ = false;
  bool saw_unread_line_ = false;
  bool stop_may_be_stale_ = false;
  bool is_finishing_ = false;
  bool is_hurried_ = false;
  bool has_dropped_output_ = false;
  int stop_during_prompt_ = 0;
  std::optional<pid_t> interrupted_;
};

}  // namespace redoubt::supervisor
