#pragma once

#include <string>

#include "base/text.h"

namespace redoubt::dockerfile {

constexpr std::string_view kBlanks = " \t\v\f\r";

// Splits an instruction at the blanks outside quotes. The words keep their quotes and escapes.
class WordReader {
 public:
  WordReader(std::string_view text, char escape);

  // Empty at the end.
  std::string_view next();
  // As next, but "<< EOF" is one word.
  std::string_view next_with_heredoc_name();
  // From the next word on.
  std::string_view rest() const { return rest_; }

 private:
  void skip_blanks();

  std::string_view rest_;
  char escape_;
};

Strings split_words(std::string_view text, char escape);

// Removes a word's quotes and escapes, and leaves its variables as they are.
std::string unquote(std::string_view word, char escape);

// The length of the run of letters, digits and underscores that the text begins with.
size_t name_length(std::string_view text);

}  // namespace redoubt::dockerfile
