#include "dockerfile/pattern.h"

#include <algorithm>

#include "base/path.h"
#include "base/unicode.h"

namespace redoubt::dockerfile {
namespace {

constexpr size_t kLongestPattern = 4096;

char32_t take_character(std::string_view& rest) {
  const CodePoint point = next_code_point(rest);
  rest.remove_prefix(point.length);
  return point.value;
}

char32_t take_escaped_character(std::string_view& rest) {
  if (rest.size() > 1 && rest[0] == '\\') rest.remove_prefix(1);
  return take_character(rest);
}

bool take_prefix(std::string_view& rest, std::string_view prefix) {
  const bool has_it = rest.starts_with(prefix);
  if (has_it) rest.remove_prefix(prefix.size());
  return has_it;
}

}  // namespace

bool Pattern::Token::takes(char32_t value) const {
  return is_negated != std::ranges::any_of(ranges, [&](const auto& range) {
           return range.first <= value && value <= range.second;
         });
}

Result<Pattern::Token> Pattern::parse_class(std::string_view& rest) {
  Token token{.is_negated = take_prefix(rest, "^")};
  while (!rest.empty() && rest[0] != ']') {
    const char32_t first = take_escaped_character(rest);
    const bool is_range = rest.size() > 1 && rest[1] != ']' && take_prefix(rest, "-");
    token.ranges.emplace_back(first, is_range ? take_escaped_character(rest) : first);
  }
  if (token.ranges.empty() || !take_prefix(rest, "]"))
    return fail_input("a [ in a pattern is empty, or is never closed", "write [[] for a bracket");
  if (token.is_negated) token.ranges.emplace_back('/', '/');
  return token;
}

Result<Pattern> Pattern::parse(std::string_view text, Dialect dialect) {
  if (text.size() > kLongestPattern)
    return fail_input(concat("a pattern is longer than ", kLongestPattern, " bytes"));
  const bool is_path = dialect == Dialect::kPath;
  Token any{.is_negated = true};
  if (is_path) any.ranges = {{'/', '/'}};
  Pattern pattern;
  while (!text.empty()) {
    Token token = any;
    if (is_path && take_prefix(text, "**")) {
      take_prefix(text, "/");
      token = {.kind = text.empty() ? Token::Kind::kRepeated : Token::Kind::kDirectories,
               .is_negated = true};
    } else if (take_prefix(text, "*")) {
      token.kind = Token::Kind::kRepeated;
    } else if (is_path && take_prefix(text, "[")) {
      token = TRY(parse_class(text));
    } else if (!take_prefix(text, "?")) {
      const char32_t value = take_escaped_character(text);
      token = {.ranges = {{value, value}}};
    }
    pattern.tokens_.push_back(std::move(token));
  }
  return pattern;
}

// A state is 1 within a token, and 2 where the tokens that may be empty have been skipped too.
void Pattern::enter(States& states, size_t index) const {
  for (; states[index] != 2; ++index) {
    states[index] = 2;
    if (index == tokens_.size() || tokens_[index].kind == Token::Kind::kOne) return;
  }
}

Pattern::States Pattern::run(std::string_view text, Matches& matches) const {
  States states(tokens_.size() + 1);
  States next(states.size());
  enter(states, 0);
  for (std::string_view rest = text;; states.swap(next)) {
    matches.work += states.size();
    if (states.back() != 0) matches.lengths.push_back(text.size() - rest.size());
    if (rest.empty()) return states;
    const char32_t value = take_character(rest);
    std::ranges::fill(next, 0);
    bool is_alive = false;
    for (size_t i = 0; i < tokens_.size(); ++i) {
      if (states[i] == 0 || !tokens_[i].takes(value)) continue;
      is_alive = true;
      if (tokens_[i].kind == Token::Kind::kDirectories && value != '/') {
        next[i] = std::max<char>(next[i], 1);
      } else {
        enter(next, tokens_[i].kind == Token::Kind::kOne ? i + 1 : i);
      }
    }
    if (!is_alive) return next;
  }
}

Pattern::Matches Pattern::match_prefixes(std::string_view text) const {
  Matches matches;
  run(text, matches);
  return matches;
}

bool Pattern::matches(std::string_view text) const {
  return contains(match_prefixes(text).lengths, text.size());
}

bool Pattern::covers(std::string_view path) const {
  return std::ranges::any_of(match_prefixes(path).lengths, [&](size_t length) {
    return length > 0 && (length == path.size() || path[length] == '/');
  });
}

bool Pattern::may_match_beneath(std::string_view directory) const {
  Matches matches;
  States states = run(concat(directory, directory.empty() ? "" : "/"), matches);
  states.pop_back();
  return std::ranges::any_of(states, [](char state) { return state != 0; });
}

bool has_wildcards(std::string_view path) {
  return path.find_first_of("*?[") != std::string_view::npos;
}

Result<IgnoreRules> IgnoreRules::parse(std::string_view text) {
  IgnoreRules rules;
  for (size_t line = 1; !text.empty(); ++line, text = cut(text, '\n').after) {
    if (!text.starts_with('#')) TRY(located(rules.add(cut(text, '\n').before), concat(line)));
  }
  return rules;
}

Result<> IgnoreRules::add(std::string_view pattern) {
  pattern = trim(pattern);
  const bool is_exception = take_prefix(pattern, "!");
  if (is_exception && pattern.empty())
    return fail_input("a ! needs a pattern after it", "name what to keep, or remove the line");
  // As in Docker, a pattern that leads out of the tree matches nothing in it.
  if (trim(pattern).starts_with("../")) return {};
  const std::string path = absolute_path("/", trim(pattern)).substr(1);
  if (!path.empty())
    rules_.push_back({TRY(Pattern::parse(path, Pattern::Dialect::kPath)), is_exception});
  return {};
}

bool IgnoreRules::ignores(std::string_view path) const {
  const auto last = std::find_if(rules_.rbegin(), rules_.rend(),
                                 [&](const Rule& rule) { return rule.pattern.covers(path); });
  return last != rules_.rend() && !last->is_exception;
}

bool IgnoreRules::may_keep_beneath(std::string_view directory) const {
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.is_exception && rule.pattern.may_match_beneath(directory);
  });
}

}  // namespace redoubt::dockerfile
