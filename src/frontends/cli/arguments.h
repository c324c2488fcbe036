#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace redoubt::cli {

struct Option {
  const char* name;
  std::string_view value;  // what the help calls it; empty for a switch
  std::string_view help;
  bool repeatable = false;
  char letter = 0;  // of a short form, for an option with a value that other tools spell so
};

struct Syntax {
  std::vector<Option> options;
  size_t most_words = 0;
  bool takes_paths = false;    // after "--"
  bool takes_command = false;  // from the first word on
};

struct Arguments {
  std::map<std::string, Strings> options;
  Strings words;
  Strings rest;  // the paths, or the command

  bool has(const std::string& option) const { return options.contains(option); }
  Strings all(const std::string& option) const;
  // Empty where it was not given.
  std::string value(const std::string& option) const;
  std::string word(size_t index) const { return index < words.size() ? words[index] : ""; }
};

// `typed` begins with the command's name. Every command takes --help.
Result<Arguments> parse_arguments(const Syntax& syntax, const Strings& typed);

}  // namespace redoubt::cli
