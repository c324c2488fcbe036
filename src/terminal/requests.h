#pragma once

#include <vector>

#include "terminal/access.h"

namespace redoubt::terminal {

// A sandbox's notifications and writes to the clipboard. What is granted is written anew
// from its text alone, so no option passes that would have the terminal reply or run something.
class TerminalRequests {
 public:
  static constexpr size_t kMaxClipboardText = 100'000;
  // Of the sequence that carries that much in base64.
  static constexpr size_t kMaxCommand = (kMaxClipboardText / 3 * 4) + 64;
  static constexpr size_t kMaxNotificationText = 256;
  // A token bucket for each kind: kBurst requests may come at once, and then one in each interval.
  static constexpr int64_t kBurst = 10;
  static constexpr int64_t kIntervalMs = 3000;

  // tmux drops a notification unless it is wrapped for the terminal outside.
  void allow(TerminalGrants grants, bool is_in_tmux);

  // Takes the body of an OSC sequence. Returns false if it is neither a notification nor a
  // clipboard write.
  bool take_command(std::string_view command, bool has_keyboard, int64_t now_ms);

  // Since the last call: what to send to the terminal, and what to record of that.
  std::string take_output() { return std::exchange(output_, {}); }
  std::vector<TerminalEvent> take_events() { return std::exchange(events_, {}); }
  // One for each reason.
  const std::vector<TerminalEvent>& refusals() const { return refusals_; }

 private:
  class RateLimit {
   public:
    bool admits(int64_t now_ms);

   private:
    int64_t full_at_ms_ = 0;
  };

  void take_kitty_part(std::string_view command, int64_t now_ms);
  void notify(std::string_view code, std::string_view text, int64_t now_ms);
  void write_clipboard(std::string_view command, bool has_keyboard, int64_t now_ms);
  std::string clipboard_refusal(const std::optional<std::string>& text, bool has_keyboard) const;
  void refuse(bool is_clipboard, std::string reason);

  TerminalGrants grants_;
  bool is_in_tmux_ = false;
  RateLimit notifications_;
  RateLimit writes_;
  std::string kitty_text_;  // of a notification that comes in parts
  std::string output_;
  std::vector<TerminalEvent> events_;
  std::vector<TerminalEvent> refusals_;
};

}  // namespace redoubt::terminal
