#pragma once

#include <deque>

#include "base/background.h"
#include "terminal/access.h"
#include "terminal/input_scanner.h"

namespace redoubt::terminal {

// Filters the user's keyboard input. A dragged image is copied into the sandbox, and its path there
// is pasted in place of the host's. Ctrl+V does the same with the clipboard's image. Only input
// triggers either, and OutputFilter passes no query whose reply could look like such input.
class ImagePaster {
 public:
  using Sink = std::function<void(std::string_view keys)>;
  // The sink gets all input, in order. Some may come later, from the loop.
  ImagePaster(EventLoop& loop, const TerminalAccess& access, Sink sink)
      : loop_(loop), access_(access), sink_(std::move(sink)) {}

  // `takes_pastes` is whether the program inside has bracketed paste on.
  void take(std::string_view input, bool takes_pastes);
  // For when the keyboard is taken from the sandbox.
  void interrupt();
  // Where each image has come from.
  const Strings& brought() const { return brought_; }

 private:
  void go_on();
  std::string with_images_brought(const std::string& text);
  Result<> start_clipboard_read(const std::string& key);
  std::string bring(const std::string& path, std::string_view bytes);
  void complain(const Error& error);

  EventLoop& loop_;
  const TerminalAccess& access_;
  Sink sink_;
  InputScanner scanner_;
  std::deque<InputScanner::Piece> waiting_;
  std::unique_ptr<Background> background_;
  bool is_reading_clipboard_ = false;
  bool takes_pastes_ = false;
  Strings brought_;
  std::string last_complaint_;
};

}  // namespace redoubt::terminal
