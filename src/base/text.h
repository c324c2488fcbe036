#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace redoubt {

using Strings = std::vector<std::string>;

inline void append_part(std::string& out, std::string_view part) {
  out += part;
}
inline void append_part(std::string& out, char part) {
  out += part;
}
template <std::integral Number>
void append_part(std::string& out, Number part) {
  out += std::to_string(part);
}

// Concatenates strings and integers.
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string out;
  (append_part(out, parts), ...);
  return out;
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  for (const auto& element : range) {
    if (element == value) return true;
  }
  return false;
}

inline bool has_text(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);
bool is_alphanumeric(char character);

// Empty pieces are left out.
Strings split(std::string_view text, char separator);
std::string join(const Strings& pieces, std::string_view separator);

struct Halves {
  std::string_view before;
  std::string_view after;
  bool found = false;
};
// Cuts at the first separator. Without one, all of the text is `before`.
Halves cut(std::string_view text, char separator);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Digits only: no sign, space or prefix.
std::optional<uint64_t> parse_unsigned(std::string_view text, int base = 10);
std::string to_hex(std::string_view bytes);

// "1 file", "2 files".
std::string counted(uint64_t count, std::string_view noun);

// The candidate that `word` is most likely a typo of, or an empty string.
std::string nearest_word(std::string_view word, const Strings& candidates);

}  // namespace redoubt
