#include "base/relaxed_json.h"

#include <algorithm>

namespace redoubt {

std::string strict_json(std::string_view text) {
  std::string strict(text);
  size_t last = std::string::npos;  // the last byte outside comments and white space
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const bool to_line_end = rest.starts_with("//");
    if (to_line_end || rest.starts_with("/*")) {
      const size_t end = to_line_end ? rest.find('\n') : rest.find("*/", 2);
      // A comment that is never closed is left for the parser to refuse.
      if (!to_line_end && end == std::string_view::npos) break;
      for (size_t left = to_line_end ? std::min(end, rest.size()) : end + 2; left > 0; --left, ++at)
        strict[at] = text[at] == '\n' ? '\n' : ' ';
      continue;
    }
    if (rest[0] == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if ((rest[0] == ']' || rest[0] == '}') && last < at && text[last] == ',') {
      strict[last] = ' ';
    }
    if (rest.substr(0, 1).find_first_of(" \t\r\n") != 0) last = at;
    ++at;
  }
  return strict;
}

}  // namespace redoubt
