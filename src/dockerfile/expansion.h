#pragma once

#include <map>
#include <string>

#include "base/result.h"

namespace redoubt::dockerfile {

using Variables = std::map<std::string, std::string, std::less<>>;

// Removes quotes and escapes, and replaces $NAME and ${NAME} with the modifiers - + ? :- :+ :? # ##
// % %% / and //. A variable that is not set is empty.
class Expander {
 public:
  explicit Expander(char escape) : escape_(escape) {}

  Result<std::string> word(std::string_view text, const Variables& variables);
  // Quotes stay, and the escape character is always the backslash.
  Result<std::string> heredoc(std::string_view text, const Variables& variables);

  // Counts bytes made and steps of matching, which are limited for a whole file.
  Result<> spend(size_t work);

 private:
  class Scanner;

  char escape_;
  size_t spent_ = 0;
};

}  // namespace redoubt::dockerfile
