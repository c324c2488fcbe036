#include "terminal/terminal_relay.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>

namespace redoubt::terminal {
namespace {

constexpr int kMostLinesAhead = 256;
// Backpressure: the sandbox's output is not read while more than this waits for the terminal.
constexpr size_t kMostUnshown = 8192;

int first_terminal(std::initializer_list<int> descriptors) {
  for (const int fd : descriptors) {
    if (isatty(fd) != 0) return fd;
  }
  return -1;
}

}  // namespace

UserTerminal UserTerminal::find() {
  return {.input = first_terminal({0, 1, 2}), .output = first_terminal({1, 2, 0})};
}

bool UserTerminal::is_in_foreground() const {
  // tcgetpgrp fails unless this is our controlling terminal, and then job control does not apply.
  const pid_t group = tcgetpgrp(input);
  return group < 0 || group == getpgrp();
}

bool UserTerminal::has_unread_line() const {
  constexpr tcflag_t kPlain = ICANON | ECHO;
  termios settings{};
  return tcgetattr(input, &settings) == 0 && (settings.c_lflag & kPlain) == kPlain &&
         wait_for(input, POLLIN, 0);
}

Result<std::unique_ptr<TerminalRelay>> TerminalRelay::start(UserTerminal user, Fd inner,
                                                            EventLoop& loop,
                                                            TerminalAccess access) {
  TRY(set_nonblocking(inner.get()));
  auto restorer = TRY(TerminalRestorer::start(user.input, user.output));
  FdPair stop = TRY(make_pipe());
  std::unique_ptr<TerminalRelay> relay(
      new TerminalRelay(user, std::move(inner), loop, std::move(access)));
  relay->restorer_ = std::move(restorer);
  relay->stop_ = std::move(stop);
  TRY(relay->use_grants());
  std::packaged_task<void()> output([self = relay.get()] { self->relay_output(); });
  relay->output_ended_ = output.get_future();
  relay->output_thread_ = std::thread(std::move(output));
  return relay;
}

TerminalRelay::~TerminalRelay() {
  leave_prompt_mode();
  stop_.second.close();
  if (output_thread_.joinable()) {
    while (output_ended_.wait_for(std::chrono::milliseconds(kStallMs)) !=
           std::future_status::ready) {
      if (writer_.is_stalled_for(kLastOutputWaitMs)) writer_.abandon();
    }
    output_thread_.join();
  }
  give_back();
  report_grants_used();
}

std::string TerminalRelay::read_available(int fd) {
  std::array<char, 16384> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
  if (count == 0) errno = EIO;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

void TerminalRelay::relay_output() {
  while (true) {
    writer_.await_room(kMostUnshown);
    std::array<pollfd, 2> waits{
        {{.fd = inner_.get(), .events = POLLIN}, {.fd = stop_.first.get(), .events = POLLIN}}};
    poll(waits.data(), waits.size(), -1);
    std::unique_lock lock(output_mutex_);
    if (waits[1].revents != 0) return show_last_output();
    pause_ended_.wait(lock, [this] { return !is_paused_; });
    if (!show_some_output() && errno != EAGAIN) return;
  }
}

bool TerminalRelay::show_some_output() {
  const std::string bytes = read_available(inner_.get());
  if (bytes.empty()) return false;
  const std::string shown = filter_.filter(bytes);
  screen_.note(shown, filter_.modes().is_on_alternate_screen());
  takes_pastes_ = filter_.modes().has_bracketed_paste();
  show(adds_returns_ ? replace_all(shown, "\r\n", "\n") : shown);
  pass_requests();
  return true;
}

void TerminalRelay::show_last_output() {
  // Bounded: output beyond a pty's buffer was written after the sandbox stopped.
  for (int reads = 0; reads < 64 && show_some_output(); ++reads) {
  }
}

bool TerminalRelay::drain(int milliseconds) {
  leave_prompt_mode();
  stop_.second.close();
  is_drained_ =
      output_ended_.wait_for(std::chrono::milliseconds(milliseconds)) == std::future_status::ready;
  if (!is_drained_) return false;
  if (writer_.await_written(milliseconds)) return wait_for(user_.output, POLLOUT, milliseconds);
  poll(nullptr, 0, milliseconds);
  return false;
}

void TerminalRelay::show(std::string_view bytes) {
  restorer_->note_modes(filter_.modes().undoing());
  writer_.add(bytes);
}

void TerminalRelay::take_screen() {
  const std::scoped_lock lock(output_mutex_);
  show(filter_.modes().resume(has_keyboard_));
  copy_size();
}

void TerminalRelay::take_keyboard() {
  if (!has_keyboard_) {
    if (tcgetattr(user_.input, &original_) < 0) return;
    read_typed_lines();
    raw_ = original_;
    cfmakeraw(&raw_);
    // Keep output processing (c_oflag): piped output may reach the terminal through a program that
    // relies on it.
    if (isatty(STDOUT_FILENO) == 0) raw_.c_oflag = original_.c_oflag;
  }
  {
    const std::scoped_lock lock(output_mutex_);
    writer_.await_written(kStallMs);
    restorer_->note_raw(original_, raw_);
    if (tcsetattr(user_.input, TCSANOW, &raw_) < 0) return;
    has_keyboard_ = true;
    adds_returns_ = (raw_.c_oflag & OPOST) != 0;
  }
  take_screen();
  send_keys();
}

// A Ctrl-D that was typed ahead would be read as a NUL once the terminal is raw.
void TerminalRelay::read_typed_lines() {
  if ((original_.c_lflag & ICANON) == 0) return;
  for (int lines = 0; lines < kMostLinesAhead && wait_for(user_.input, POLLIN, 0); ++lines) {
    const std::string line = read_available(user_.input);
    unsent_keys_ += line;
    if (!line.ends_with('\n')) unsent_keys_ += static_cast<char>(original_.c_cc[VEOF]);
  }
}

void TerminalRelay::give_back() {
  leave_prompt_mode();
  if (paster_) paster_->interrupt();
  loop_.forget(user_.input);
  loop_.forget(inner_.get());
  const std::scoped_lock lock(output_mutex_);
  if (!is_drained_) show_last_output();
  writer_.add(filter_.modes().suspend());
  const bool is_shown = writer_.await_written(kLastOutputWaitMs);
  const bool provoked = filter_.take_provoked() || is_reply_overdue_;
  is_reply_overdue_ = false;
  // After a SIGSTOP from outside, the shell has already taken the terminal back.
  if (std::exchange(has_keyboard_, false) && user_.is_in_foreground()) {
    if (provoked && is_shown) swallow_replies();
    if (provoked) tcflush(user_.input, TCIFLUSH);
    tcsetattr(user_.input, TCSANOW, &original_);
  }
  adds_returns_ = true;
  restorer_->note_restored();
}

// A terminal replies in order, so its reply to our status query comes after all its replies to the
// sandbox.
void TerminalRelay::swallow_replies() {
  writer_.add(kStatusQuery);
  const uint64_t expected = filter_.status_queries() + ++own_status_queries_;
  while (status_replies_ < expected && wait_for(user_.input, POLLIN, kReplyWaitMs)) {
    const std::string input = read_available(user_.input);
    if (input.empty()) break;
    count_replies(input);
  }
  status_replies_ = expected;
}

void TerminalRelay::count_replies(std::string_view input) {
  last_input_ += input;
  for (size_t at = 0; (at = last_input_.find(kStatusReply, at)) != std::string::npos; ++at) {
    ++status_replies_;
  }
  last_input_.erase(0, last_input_.size() - std::min(last_input_.size(), kStatusReply.size() - 1));
}

void TerminalRelay::read_keys() {
  const std::string input = read_available(user_.input);
  if (input.empty() && errno != EAGAIN) {
    loop_.forget(user_.input);
    return;
  }
  if (!input.empty()) last_key_ = static_cast<unsigned char>(input.back());
  count_replies(input);
  if (paster_) return paster_->take(input, takes_pastes_);
  unsent_keys_ += input;
  send_keys();
}

// Backpressure: no more input is read until the pty has accepted these keys.
void TerminalRelay::send_keys() {
  if (!unsent_keys_.empty()) {
    const ssize_t sent = write(inner_.get(), unsent_keys_.data(), unsent_keys_.size());
    if (sent >= 0 || errno != EAGAIN) unsent_keys_.erase(0, static_cast<size_t>(sent));
  }
  loop_.forget(unsent_keys_.empty() ? inner_.get() : user_.input);
  if (unsent_keys_.empty()) {
    loop_.watch(user_.input, [this] { read_keys(); });
  } else {
    loop_.watch(inner_.get(), [this] { send_keys(); }, POLLOUT);
  }
}

void TerminalRelay::copy_size(int rows_fewer) const {
  if (winsize size{}; ioctl(user_.output, TIOCGWINSZ, &size) == 0) {
    if (size.ws_row > rows_fewer) size.ws_row = static_cast<uint16_t>(size.ws_row - rows_fewer);
    ioctl(inner_.get(), TIOCSWINSZ, &size);
  }
}

}  // namespace redoubt::terminal
