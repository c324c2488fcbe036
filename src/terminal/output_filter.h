#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "terminal/modes.h"
#include "terminal/requests.h"

namespace redoubt::terminal {

// Stands between a sandbox and the user's terminal. It lets through text and the sequences that
// draw on the screen, each parsed whole, and drops all else: file transfer, window control, and
// whatever it does not know. Notifications and the clipboard are left to TerminalRequests.
class OutputFilter {
 public:
  std::string filter(std::string_view bytes);

  // A terminal's replies arrive as input, so queries pass only while the sandbox has the keyboard.
  TerminalModes& modes() { return modes_; }
  TerminalRequests& requests() { return requests_; }
  // Whether, since the last call, the sandbox may have made the terminal send a reply or a report.
  bool take_provoked();
  // How many status queries (DSR) the sandbox has sent. The reply to redoubt's own comes after
  // theirs.
  uint64_t status_queries() const { return status_queries_; }

 private:
  enum class State : uint8_t { kText, kEscape, kControlSequence, kString, kStringEscape };

  void take(char byte, std::string& out);
  void take_text(char byte, std::string& out);
  void take_sequence(char byte, std::string& out);
  void take_string(char byte, std::string& out);

  // Each takes a whole sequence, and gives what to send in its place.
  std::string filter_escape(const std::string& whole);
  std::string filter_control_sequence(const std::string& whole);
  std::string filter_command(std::string_view command, const std::string& whole);
  std::string filter_modes(std::string_view numbers, bool set);
  std::string filter_query(const std::string& whole);

  State state_ = State::kText;
  std::string pending_;  // a sequence without its ESC, or a part of a character
  TerminalModes modes_;
  TerminalRequests requests_;
  bool queried_ = false;
  uint64_t status_queries_ = 0;
};

}  // namespace redoubt::terminal
