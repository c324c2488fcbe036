#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace redoubt::dockerfile {

// A wildcard pattern. Matching takes time in proportion to the product of the two lengths at worst.
class Pattern {
 public:
  enum class Dialect : uint8_t {
    kText,  // of ${NAME#pattern}: * and ? match any character
    kPath,  // they do not match a slash, ** does, and [a-z] is a class
  };
  static Result<Pattern> parse(std::string_view text, Dialect dialect);

  struct Matches {
    std::vector<size_t> lengths;  // of the text's prefixes that match, in ascending order
    size_t work = 0;
  };
  Matches match_prefixes(std::string_view text) const;
  bool matches(std::string_view text) const;
  // Whether it matches the path, or a directory on the way to it.
  bool covers(std::string_view path) const;
  // Whether it could match something beneath this directory.
  bool may_match_beneath(std::string_view directory) const;

 private:
  struct Token {
    enum class Kind : uint8_t { kOne, kRepeated, kDirectories };
    Kind kind = Kind::kOne;
    std::vector<std::pair<char32_t, char32_t>> ranges;
    bool is_negated = false;

    bool takes(char32_t value) const;
  };
  // For each token and for the end, whether the text so far can have led there.
  using States = std::vector<char>;

  static Result<Token> parse_class(std::string_view& rest);
  void enter(States& states, size_t index) const;
  States run(std::string_view text, Matches& matches) const;

  std::vector<Token> tokens_;
};

bool has_wildcards(std::string_view path);

// The patterns of a .dockerignore file or of --exclude. The last that covers a path decides.
class IgnoreRules {
 public:
  // `text` is as decode_text gives it. An error begins with its line's number.
  static Result<IgnoreRules> parse(std::string_view text);
  Result<> add(std::string_view pattern);

  // Paths are relative, and have no "." or "..".
  bool ignores(std::string_view path) const;
  // Whether an exception may bring back something beneath an ignored directory.
  bool may_keep_beneath(std::string_view directory) const;

 private:
  struct Rule {
    Pattern pattern;
    bool is_exception = false;
  };
  std::vector<Rule> rules_;
};

}  // namespace redoubt::dockerfile
