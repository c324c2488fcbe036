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

// What a relay may do besides passing keys and drawing. The supervisor performs and records each
// action.
struct TerminalAccess {
  TerminalGrants grants;
  std::string project;  // no clipboard program is looked for in it
  // Copies an image into the sandbox: the file at a host path, or `bytes` if the path is empty.
  // Returns its path inside, or an empty string if the host path should be pasted unchanged.
  std::function<Result<std::string>(const std::string& path, std::string_view bytes)> bring_image;
  std::function<void(const TerminalEvent&)> record;
};

}  // namespace redoubt::terminal
