#pragma once

#include <cstdint>
#include <functional>

#include "base/result.h"

namespace redoubt::terminal {

// The policy's [terminal] table.
struct TerminalGrants {
  bool images = false;
  bool notifications = false;
  bool clipboard_write = false;
  static void fields(auto& self, auto& visit) {
    visit(self.images, self.notifications, self.clipboard_write);
  }
};

// A notification or a write to the clipboard that a sandbox has asked the terminal for.
struct TerminalEvent {
  bool is_clipboard = false;
  std::string text;
  std::string refusal;  // empty where it was passed on
  static void fields(auto& self, auto& visit) { visit(self.is_clipboard, self.text, self.refusal); }
};

constexpr size_t kMaxImageSize = size_t{20} * 1024 * 1024;

// What a relay may do beside passing keys and drawing. The supervisor does and records it.
struct TerminalAccess {
  TerminalGrants grants;
  std::string project;  // no clipboard program is looked for in it
  // Copies the image at a host path into the sandbox, or with an empty path the one in `bytes`.
  // Gives its path inside, or nothing where the host path is best left as it is.
  std::function<Result<std::string>(const std::string& path, std::string_view bytes)> bring_image;
  std::function<void(const TerminalEvent&)> record;
};

}  // namespace redoubt::terminal
