#include "terminal/modes.h"

#include <algorithm>

#include "base/text.h"

namespace redoubt::terminal {
namespace {

constexpr size_t kMaxKeyEncodings = 16;

std::string popping(size_t count) {
  return count == 0 ? "" : concat("\x1b[<", count, "u");
}

}  // namespace

std::string TerminalModes::enforce(Mode& mode) {
  mode.in_force = has_keyboard_ || mode.effect == Effect::kScreen;
  reported_ = reported_ || (mode.in_force && mode.effect == Effect::kReports);
  return mode.in_force ? mode.sequence : "";
}

std::string TerminalModes::set(std::string_view undo, std::string_view sequence, Effect effect) {
  return enforce(modes_[std::string(undo)] = {std::string(sequence), effect});
}

std::string TerminalModes::reset(std::string_view undo, Effect effect) {
  modes_.erase(std::string(undo));
  return std::string(has_keyboard_ || effect == Effect::kScreen ? undo : "");
}

void TerminalModes::note(std::string_view undo) {
  set(undo, "", Effect::kScreen);
}

std::string TerminalModes::set_title(std::string_view sequence) {
  const bool is_saved = modes_[std::string(kRestoreTitle)].in_force;
  const std::string saving = set(kRestoreTitle, concat(kSaveTitle, sequence), Effect::kScreen);
  return is_saved ? std::string(sequence) : saving;
}

std::string TerminalModes::reset_title() {
  const auto title = modes_.extract(std::string(kRestoreTitle));
  return std::string(title && title.mapped().in_force ? kRestoreTitle : "");
}

std::string TerminalModes::push_key_encoding(std::string_view sequence) {
  if (key_encodings_.size() == kMaxKeyEncodings) return {};
  key_encodings_.emplace_back(sequence);
  reported_ = reported_ || has_keyboard_;  // key releases, for example
  return std::string(has_keyboard_ ? sequence : "");
}

std::string TerminalModes::pop_key_encodings(uint64_t count) {
  const size_t popped = std::min<size_t>(count, key_encodings_.size());
  key_encodings_.resize(key_encodings_.size() - popped);
  return has_keyboard_ ? popping(popped) : "";
}

std::string TerminalModes::undoing() const {
  const std::string pops = has_keyboard_ ? popping(key_encodings_.size()) : "";
  std::string out = pops;
  for (const auto& [undo, mode] : modes_) {
    if (mode.in_force) out += undo;
  }
  // The main and the alternate screen each have their own keyboard stack.
  return has_text(out, "\x1b[?1049l") ? out + pops : out;
}

bool TerminalModes::is_on_alternate_screen() const {
  return modes_.contains("\x1b[?1049l") || modes_.contains("\x1b[?1047l") ||
         modes_.contains("\x1b[?47l");
}

std::string TerminalModes::suspend() {
  std::string out = undoing();
  for (auto& [undo, mode] : modes_) mode.in_force = false;
  has_keyboard_ = false;
  return out;
}

std::string TerminalModes::resume(bool with_keyboard) {
  const bool gains_keyboard = with_keyboard && !std::exchange(has_keyboard_, true);
  std::string out;
  for (auto& [undo, mode] : modes_) {
    if (!mode.in_force) out += enforce(mode);
  }
  if (gains_keyboard) {
    for (const std::string& push : std::exchange(key_encodings_, {}))
      out += push_key_encoding(push);
  }
  return out;
}

std::string TerminalModes::clear() {
  std::string out = undoing();
  modes_.clear();
  key_encodings_.clear();
  return out;
}

}  // namespace redoubt::terminal
