#include "image/pull/challenge.h"

#include "base/text.h"

namespace redoubt::image {
namespace {

// Takes a token or a quoted string from the text, and the comma after it.
std::string take_value(std::string_view& text) {
  std::string value;
  bool is_quoted = false;
  size_t at = 0;
  for (; at < text.size() && (is_quoted || text[at] != ','); ++at) {
    if (text[at] == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted || text[at] != ' ') {
      if (is_quoted && text[at] == '\\' && at + 1 < text.size()) ++at;
      value += text[at];
    }
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return value;
}

}  // namespace

Challenge Challenge::parse(std::string_view header) {
  const Halves first = cut(trim(header), ' ');
  Challenge challenge{.scheme = lower_case(first.before)};
  for (Halves next = cut(first.after, '='); next.found; next = cut(next.after, '=')) {
    const std::string name = lower_case(trim(next.before));
    if (has_text(name, " ")) break;
    challenge.parameters.emplace(name, take_value(next.after));
  }
  return challenge;
}

}  // namespace redoubt::image
