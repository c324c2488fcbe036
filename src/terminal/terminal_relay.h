#pragma once

#include <termios.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/event_loop.h"
#include "terminal/image_paster.h"
#include "terminal/output_filter.h"
#include "terminal/queued_writer.h"
#include "terminal/restorer.h"
#include "terminal/screen_memory.h"

namespace redoubt::terminal {

// The descriptors by which the user's terminal is read and written; -1 where there is none.
struct UserTerminal {
  int input = -1;
  int output = -1;

  static UserTerminal find();
  bool is_in_foreground() const;
  // Whether a line is waiting that was typed with echo on: not a password, nor keys for a pager.
  bool has_unread_line() const;
};

// Joins the sandbox's pty to the user's terminal. One thread filters the sandbox's output and
// another does all the writing, so that a stalled terminal blocks nothing but that output. Settings
// are changed with TCSANOW, since the other modes of tcsetattr wait for any write that is blocked.
class TerminalRelay {
 public:
  static Result<std::unique_ptr<TerminalRelay>> start(UserTerminal user, Fd inner, EventLoop& loop,
                                                      TerminalAccess access);
  TerminalRelay(const TerminalRelay&) = delete;
  TerminalRelay& operator=(const TerminalRelay&) = delete;
  // Shows the last output and gives the terminal back.
  ~TerminalRelay();

  // In the foreground: sets the sandbox's modes again, and passes on the terminal's size.
  void take_screen();
  // Likewise, and from now on every key goes to the sandbox.
  void take_keyboard();
  bool last_key_was_interrupt() const { return last_key_ == original_.c_cc[VINTR]; }
  // Whether anything has been typed since the last call.
  bool take_typed() { return std::exchange(last_key_, -1) != -1; }
  bool has_keyboard() const { return has_keyboard_; }
  // Restores the terminal, and discards any replies to the sandbox's queries that are still unread.
  void give_back();
  // Once the sandbox has ended: waits that long for its last output to be shown and for the
  // terminal to be writable. Returns false on a timeout.
  bool drain(int milliseconds);
  void interrupt_writes() { writer_.interrupt(); }
  // Whether the terminal has taken all that there is to show, and whether it has stopped taking
  // any.
  bool has_shown_all() const { return writer_.unwritten() == 0; }
  bool is_stalled() const { return writer_.is_stalled_for(kStallMs); }
  // Copies the window size to the pty. Reporting fewer rows for a moment forces a program to
  // redraw.
  void copy_size(int rows_fewer = 0) const;

  // Enters prompt mode, if redoubt is in the foreground. Until leave_prompt_mode, the sandbox's
  // output is paused, its modes are off, and all input goes to the handler.
  using KeyHandler = std::function<void(std::string_view input)>;
  bool enter_prompt_mode(KeyHandler on_keys);
  bool is_in_prompt_mode() const { return prompt_mode_.has_value(); }
  // Whether all input from before prompt mode has been read: both keys and the terminal's replies.
  bool has_caught_up() const;
  void draw(std::string_view bytes);
  void leave_prompt_mode();

 private:
  static constexpr std::string_view kStatusQuery = "\x1b[5n";
  static constexpr std::string_view kStatusReply = "\x1b[0n";
  static constexpr int kReplyWaitMs = 2000;
  static constexpr int kStallMs = 100;
  // Before the shell gets the terminal back, it is worth waiting longer for its modes to be reset.
  static constexpr int kLastOutputWaitMs = 2000;

  struct PromptMode {
    KeyHandler on_keys;
    uint64_t awaited_replies = 0;
    uint64_t query_end = 0;  // where our status query ends in the writer's stream
    int64_t deadline_ms = 0;
    std::string earlier_keys;  // the sandbox gets them afterwards
    std::string drawn;
  };

  TerminalRelay(UserTerminal user, Fd inner, EventLoop& loop, TerminalAccess access)
      : user_(user),
        inner_(std::move(inner)),
        loop_(loop),
        access_(std::move(access)),
        writer_(user.output) {}

  static std::string read_available(int fd);
  void relay_output();
  bool show_some_output();
  void show_last_output();
  void show(std::string_view bytes);
  Result<> use_grants();
  void pass_requests();
  void record_requests();
  void report_grants_used();
  void read_typed_lines();
  void read_keys();
  void read_lent_keys();
  void send_keys();
  void count_replies(std::string_view input);
  void swallow_replies();
  void await_caught_up();

  UserTerminal user_;
  Fd inner_;
  EventLoop& loop_;
  TerminalAccess access_;
  QueuedWriter writer_;
  std::optional<ImagePaster> paster_;
  std::atomic<bool> takes_pastes_ = false;
  std::unique_ptr<TerminalRestorer> restorer_;
  FdPair stop_;
  std::thread output_thread_;
  std::future<void> output_ended_;
  bool is_drained_ = false;

  std::mutex output_mutex_;  // for the filter, and for the order of what is shown
  OutputFilter filter_;
  ScreenMemory screen_;
  std::atomic<bool> is_paused_ = false;
  std::condition_variable pause_ended_;
  bool has_keyboard_ = false;
  bool adds_returns_ = true;  // ONLCR: whether the user's terminal turns LF into CR LF

  // The output thread passes requests on, and wakes the loop through this pipe to record them.
  FdPair events_ready_;
  std::mutex events_mutex_;
  std::vector<TerminalEvent> events_;

  std::optional<PromptMode> prompt_mode_;
  termios original_{};
  termios raw_{};
  int last_key_ = -1;
  std::string unsent_keys_;
  std::string last_input_;
  uint64_t status_replies_ = 0;
  uint64_t own_status_queries_ = 0;
  bool is_reply_overdue_ = false;  // prompt mode has ended before its query was even written
};

}  // namespace redoubt::terminal
