#include "dockerfile/words.h"

#include <algorithm>

namespace redoubt::dockerfile {

WordReader::WordReader(std::string_view text, char escape) : rest_(text), escape_(escape) {
  skip_blanks();
}

void WordReader::skip_blanks() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(kBlanks), rest_.size()));
}

std::string_view WordReader::next() {
  size_t end = 0;
  for (char quote = 0; end < rest_.size() && (quote != 0 || !contains(kBlanks, rest_[end]));) {
    const char byte = rest_[end++];
    if (byte == escape_ && quote != '\'') {
      ++end;
    } else if (byte == quote || (quote == 0 && (byte == '"' || byte == '\''))) {
      quote = quote == 0 ? byte : '\0';
    }
  }
  const std::string_view word = rest_.substr(0, end);
  rest_.remove_prefix(word.size());
  skip_blanks();
  return word;
}

std::string_view WordReader::next_with_heredoc_name() {
  const std::string_view start = rest_;
  const std::string_view word = next();
  if (word != "<<" && word != "<<-") return word;
  const size_t gap = start.size() - rest_.size();
  return start.substr(0, gap + next().size());
}

Strings split_words(std::string_view text, char escape) {
  Strings words;
  for (WordReader reader(text, escape); !reader.rest().empty();)
    words.emplace_back(reader.next_with_heredoc_name());
  return words;
}

std::string unquote(std::string_view word, char escape) {
  std::string plain;
  char quote = 0;
  for (size_t at = 0; at < word.size(); ++at) {
    const char byte = word[at];
    const char next = at + 1 < word.size() ? word[at + 1] : '\0';
    if (byte == escape && next != 0 &&
        (quote == 0 || (quote == '"' && (next == '"' || next == '$' || next == escape)))) {
      plain += word[++at];
    } else if (byte == quote || (quote == 0 && (byte == '"' || byte == '\''))) {
      quote = quote == 0 ? byte : '\0';
    } else {
      plain += byte;
    }
  }
  return plain;
}

size_t name_length(std::string_view text) {
  const auto end =
      std::ranges::find_if(text, [](char byte) { return !is_alphanumeric(byte) && byte != '_'; });
  return static_cast<size_t>(end - text.begin());
}

}  // namespace redoubt::dockerfile
