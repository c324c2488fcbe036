#include "supervisor/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "base/clock.h"
#include "base/report.h"
#include "terminal/stalled_output.h"

namespace redoubt::supervisor {
namespace {

// A shell sends no signal when it brings a running job to the foreground.
constexpr int64_t kKeyboardPollMs = 100;
constexpr int64_t kRedrawMs = 100;
constexpr int kDrainStepMs = 20;
constexpr int64_t kHurriedReaderMs = 1000;

bool was_cut_short(int status) {
  return contains(std::array{SIGHUP, SIGINT, SIGQUIT, SIGKILL, SIGTERM}, status - 128);
}

bool is_same_file(int first, int second) {
  const auto one = file_status(first);
  const auto other = file_status(second);
  return one && other && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

// Returns once this process has been continued.
void stop_job(pid_t target) {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  kill(target, SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

}  // namespace

backend::StreamPlan Console::plan() {
  backend::StreamPlan plan{.input_is_terminal = isatty(STDIN_FILENO) != 0,
                           .output_is_terminal = isatty(STDOUT_FILENO) != 0,
                           .errors_is_terminal = isatty(STDERR_FILENO) != 0};
  // With 2>&1 the two keep their order only in one pipe.
  plan.errors_join_output = !plan.errors_is_terminal && is_same_file(STDOUT_FILENO, STDERR_FILENO);
  if (!plan.has_terminal()) return plan;
  const terminal::UserTerminal user = terminal::UserTerminal::find();
  tcgetattr(user.input, &plan.settings);
  ioctl(user.output, TIOCGWINSZ, &plan.size);
  // In the background, tcgetattr returns the raw settings of the shell's line editor.
  if (!user.is_in_foreground()) {
    plan.settings.c_lflag |= ICANON | ECHO | ISIG;
    plan.settings.c_iflag |= ICRNL;
  }
  return plan;
}

Result<> Console::start(const backend::StreamPlan& plan, backend::StreamEnds ends,
                        terminal::TerminalAccess access) {
  try {
    return start_relays(plan, std::move(ends), std::move(access));
  } catch (const std::system_error& error) {
    return fail_with_errno(error.code().value(), "cannot start a thread");
  }
}

Result<> Console::start_relays(const backend::StreamPlan& plan, backend::StreamEnds ends,
                               terminal::TerminalAccess access) {
  reports_ = std::make_unique<terminal::QueuedReports>();
  if (ends.terminal)
    terminal_ = TRY(
        terminal::TerminalRelay::start(user_, std::move(ends.terminal), loop_, std::move(access)));
  pipes_ = TRY(terminal::PipeRelay::start(std::move(ends.input), std::move(ends.output),
                                          std::move(ends.errors)));
  // In a pipeline the keyboard may be a pager's, so it is taken only when the command needs it.
  reads_terminal_ = plan.input_is_terminal;
  wants_keyboard_ = plan.input_is_terminal && plan.output_is_terminal;
  if (wants_keyboard_ && user_.is_in_foreground()) terminal_->take_keyboard();
  if (terminal_) watch_for_keyboard();
  return {};
}

void Console::watch_for_keyboard() {
  loop_.after(kKeyboardPollMs, [this] {
    if (is_finishing_) return;
    if (!has_keyboard() && !is_in_prompt_mode() && user_.is_in_foreground()) {
      // A command that polls its input never gets SIGTTIN. So a line that is still unread since the
      // last check is taken to be for that command.
      const bool has_line = reads_terminal_ && user_.has_unread_line();
      if (std::exchange(saw_unread_line_, has_line) && has_line) wants_keyboard_ = true;
      stop_may_be_stale_ = wants_keyboard_;
      if (wants_keyboard_) claim_keyboard();
    }
    watch_for_keyboard();
  });
}

void Console::claim_keyboard() {
  terminal_->take_keyboard();
  command_.resume(true);
}

void Console::on_command_stopped(int signal) {
  if (!terminal_) return;
  // Otherwise a sandbox could have a half-typed answer go to the user's shell.
  if (is_in_prompt_mode()) {
    stop_during_prompt_ = signal;
    return;
  }
  const bool needs_terminal = signal == SIGTTIN || signal == SIGTTOU;
  if (needs_terminal && !has_keyboard()) {
    wants_keyboard_ = true;
    if (user_.is_in_foreground()) {
      claim_keyboard();
    } else {
      suspend(getpid());
    }
  } else if (needs_terminal && std::exchange(stop_may_be_stale_, false)) {
    command_.resume(true);
  } else if (has_keyboard()) {
    // A real Ctrl-Z would also have stopped a script that runs us, so stop the whole process group.
    // But if nobody has typed, stop only redoubt: the command must not be able to stop the script.
    suspend(terminal_->take_typed() ? 0 : getpid());
  }
}

void Console::suspend(pid_t target) {
  stop_during_prompt_ = 0;
  end_prompt_mode();
  // A stopped supervisor enforces no limit, so the sandbox is frozen meanwhile.
  if (command_.freeze()) {
    if (terminal_) terminal_->give_back();
    stop_job(target);
  } else {
    say("the sandbox cannot be suspended now: a process in it is being debugged, or is busy");
  }
  command_.release();
  if (wants_keyboard_ && user_.is_in_foreground()) {
    claim_keyboard();
  } else {
    command_.resume(false);
  }
}

bool Console::take_signal(int number, bool from_terminal) {
  // SIGINT alone does not hurry the console, since a command may survive Ctrl-C.
  if (number == SIGTERM || number == SIGHUP ||
      (is_finishing_ && (number == SIGINT || number == SIGQUIT)))
    hurry();
  if (number == SIGWINCH) on_resized();
  if (number == SIGTSTP) suspend(getpid());
  if (number == SIGCONT) on_continued();
  // Ctrl-C arrives as SIGINT while the sandbox does not have the keyboard.
  if (number == SIGINT && from_terminal) interrupted_ = getpid();
  if (is_finishing_) return true;
  return number == SIGWINCH || number == SIGTSTP || number == SIGCONT;
}

// SIGSTOP cannot be caught, and the shell has had the terminal since then.
void Console::on_continued() {
  if (!terminal_) return;
  leave_prompt_mode();
  if (!user_.is_in_foreground()) {
    if (has_keyboard()) terminal_->give_back();
  } else if (has_keyboard()) {
    terminal_->take_keyboard();
  } else {
    terminal_->take_screen();
  }
}

void Console::on_resized() const {
  if (!terminal_) return;
  terminal_->copy_size();
  // The kernel sends SIGWINCH only to the foreground process group of the sandbox's pty.
  if (!has_keyboard()) command_.signal(SIGWINCH);
}

bool Console::enter_prompt_mode(terminal::TerminalRelay::KeyHandler on_keys) {
  if (!terminal_ || !user_.is_in_foreground() || !terminal_->enter_prompt_mode(std::move(on_keys)))
    return false;
  if (pipes_) pipes_->pause_output(true);
  return true;
}

void Console::end_prompt_mode() {
  if (!is_in_prompt_mode()) return;
  terminal_->leave_prompt_mode();
  if (pipes_) pipes_->pause_output(false);
  terminal_->copy_size(1);
  loop_.after(kRedrawMs, [this] {
    if (terminal_) terminal_->copy_size();
  });
}

void Console::leave_prompt_mode() {
  end_prompt_mode();
  if (const int signal = std::exchange(stop_during_prompt_, 0)) on_command_stopped(signal);
}

winsize Console::size() const {
  winsize size{};
  ioctl(user_.output, TIOCGWINSZ, &size);
  return size.ws_row > 0 && size.ws_col > 0 ? size : winsize{.ws_row = 24, .ws_col = 80};
}

bool Console::may_write() const {
  termios settings{};
  return tcgetattr(user_.output, &settings) == 0 && (settings.c_lflag & TOSTOP) == 0;
}

void Console::await_reader(const std::function<bool()>& has_caught_up) {
  for (int64_t deadline_ms = steady_clock_ms() + kHurriedReaderMs; !has_caught_up();) {
    loop_.after(0, [] {});
    loop_.turn();
    if (!is_hurried_) deadline_ms = steady_clock_ms() + kHurriedReaderMs;
    if (steady_clock_ms() < deadline_ms) continue;
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO, user_.output})
      has_dropped_output_ = terminal::discard_if_stalled(stream) || has_dropped_output_;
    if (terminal_) terminal_->interrupt_writes();
    if (pipes_) pipes_->interrupt_writes();
    if (reports_) reports_->interrupt_writes();
  }
}

Result<> Console::finish(int status) {
  is_finishing_ = true;
  wants_keyboard_ = false;
  if (was_cut_short(status)) hurry();
  if (has_keyboard() && terminal_->last_key_was_interrupt()) interrupted_ = 0;
  if (terminal_) await_reader([this] { return terminal_->drain(kDrainStepMs); });
  terminal_.reset();
  if (pipes_) {
    await_reader([this] { return pipes_->drain(kDrainStepMs); });
    TRY(pipes_->finish());
  }
  if (reports_) await_reader([this] { return reports_->drain(kDrainStepMs); });
  reports_.reset();
  if (has_dropped_output_ && status == 0)
    return fail("the command's last output was dropped, as nothing read it");
  return {};
}

}  // namespace redoubt::supervisor
