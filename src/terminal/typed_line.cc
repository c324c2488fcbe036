#include "terminal/typed_line.h"

#include "base/text.h"

namespace redoubt::terminal {
namespace {

constexpr char kEscapeKey = '\x1b';
constexpr char kControlC = '\x03';
constexpr char kControlU = '\x15';
constexpr size_t kLongestLine = 500;
// A slow link can bring a key and its Enter together.
constexpr size_t kMostKeysAtOnce = 2;

}  // namespace

TypedLine::Event TypedLine::take(std::string_view input, bool count) {
  // Ctrl-C always works, even in the middle of an unterminated escape sequence.
  if (count && input == std::string_view(&kControlC, 1)) {
    *this = {};
    return Event::kInterrupted;
  }
  if (input == "\x1b" && state_ == State::kText && !is_pasting_) clear();
  Event event = Event::kNone;
  for (const char byte : input) {
    if (!is_key(byte) || !count || event == Event::kEntered) continue;
    came_in_a_burst_ = came_in_a_burst_ || input.size() > kMostKeysAtOnce;
    event = take_key(byte);
  }
  return event;
}

void TypedLine::clear() {
  text_.clear();
  came_in_a_burst_ = false;
}

bool TypedLine::is_key(char byte) {
  if (byte == kEscapeKey) {
    state_ = State::kEscape;
    sequence_.clear();
    return false;
  }
  switch (state_) {
    case State::kText:
      return !is_pasting_;
    case State::kEscape:
      state_ = byte == 'O' ? State::kLastByte : State::kText;
      if (byte == '[') state_ = State::kControlSequence;
      if (contains(std::string_view("]PX^_"), byte)) state_ = State::kString;
      break;
    case State::kControlSequence:
      if (sequence_.size() < kLongestLine) sequence_ += byte;
      if (sequence_ == "200~" || sequence_ == "201~") is_pasting_ = sequence_ == "200~";
      if (byte >= '@') state_ = State::kText;
      break;
    case State::kLastByte:
      state_ = State::kText;
      break;
    case State::kString:
      if (byte == '\a') state_ = State::kText;
      break;
  }
  return false;
}

TypedLine::Event TypedLine::take_key(char byte) {
  if (byte == '\r' || byte == '\n') return Event::kEntered;
  if (byte == '\t') return Event::kTab;
  if (byte == '\x7f' || byte == '\b') {
    while (!text_.empty() && (text_.back() & 0xc0) == 0x80) text_.pop_back();
    if (!text_.empty()) text_.pop_back();
    if (text_.empty()) clear();
  } else if (byte == kControlU) {
    clear();
  } else if (static_cast<unsigned char>(byte) >= ' ' && text_.size() < kLongestLine) {
    text_ += byte;
  }
  return Event::kNone;
}

}  // namespace redoubt::terminal
