#include "dockerfile/expansion.h"

#include <algorithm>

#include "base/file.h"
#include "base/unicode.h"
#include "dockerfile/pattern.h"
#include "dockerfile/words.h"

namespace redoubt::dockerfile {
namespace {

constexpr size_t kMostExpansion = 12 * kMiB;
constexpr int kDeepestReference = 32;

size_t parameter_length(std::string_view text) {
  if (!text.empty() && contains(std::string_view("@*#?-$!"), text[0])) return 1;
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  return digits > 0 ? digits : name_length(text);
}

}  // namespace

class Expander::Scanner {
 public:
  Scanner(Expander& expander, std::string_view text, const Variables& variables, bool is_heredoc)
      : expander_(expander),
        rest_(text),
        variables_(variables),
        escape_(is_heredoc ? '\\' : expander.escape_),
        has_quotes_(!is_heredoc) {}

  // Takes the text up to `stop`, or all of it. A pattern keeps its escapes.
  Result<std::string> until(char stop, bool is_pattern = false) {
    std::string out;
    while (!rest_.empty()) {
      const char byte = take();
      if (byte == stop && stop != 0) return out;
      if (byte == '$') {
        out += TRY(reference());
      } else if (has_quotes_ && (byte == '\'' || byte == '"')) {
        out += TRY(quoted(byte));
      } else if (byte != escape_) {
        out += byte;
      } else if (!rest_.empty()) {
        out += concat(is_pattern ? "\\" : "", take());
      }
    }
    if (stop == 0) return out;
    return fail_input(concat("a ${ lacks its ", stop), "add it, or write \\$ for a dollar sign");
  }

 private:
  char take() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }

  bool take_if(char byte) { return rest_.starts_with(byte) && take() == byte; }

  Result<std::string> quoted(char quote) {
    std::string out;
    while (!rest_.empty()) {
      const char byte = take();
      if (byte == quote) return out;
      const bool escapes =
          byte == escape_ && rest_.substr(0, 1).find_first_of(concat("\"$", escape_)) == 0;
      if (quote == '"' && byte == '$') {
        out += TRY(reference());
      } else {
        out += quote == '"' && escapes ? take() : byte;
      }
    }
    return fail_input(concat("a ", quote, " is never closed"), "close it, or escape it");
  }

  // After the dollar sign.
  Result<std::string> reference() {
    const bool has_braces = take_if('{');
    const std::string_view name = rest_.substr(0, parameter_length(rest_));
    rest_.remove_prefix(name.size());
    if (name.empty() && !has_braces) return "$";
    if (name.empty() || (has_braces && rest_.empty()))
      return fail_input("a ${ lacks its name or its }", "write ${NAME}, or \\$ for a dollar sign");
    const auto found = variables_.find(name);
    const std::string* value = found != variables_.end() ? &found->second : nullptr;
    TRY(expander_.spend(value != nullptr ? value->size() : 0));
    if (!has_braces || take_if('}')) return value != nullptr ? *value : "";
    if (++depth_ > kDeepestReference) return fail_input("variables are nested too deeply");
    std::string result = TRY(modified(name, value));
    --depth_;
    return result;
  }

  Result<std::string> modified(std::string_view name, const std::string* value) {
    std::string text = value != nullptr ? *value : "";
    if (take_if('#')) return without_prefix(text);
    if (take_if('%')) return without_suffix(text);
    if (take_if('/')) return replaced(text);
    const bool is_set = take_if(':') ? !text.empty() : value != nullptr;
    const char modifier = rest_.empty() ? '\0' : take();
    if (!contains(std::string_view("-+?"), modifier)) {
      return fail_input(concat("${", name, "...} has a modifier that a Dockerfile cannot have"),
                        "use :-, :+, :?, #, % or /, or leave it to a shell in RUN");
    }
    std::string word = TRY(until('}'));
    if (modifier == '+') return is_set ? word : "";
    if (is_set) return text;
    if (modifier == '-') return word;
    return fail_input(concat(name, ": ", word.empty() ? "it needs a value" : word),
                      concat("add --build-arg ", name, "=VALUE"));
  }

  Result<Pattern> pattern_until(char stop) {
    return Pattern::parse(TRY(until(stop, true)), Pattern::Dialect::kText);
  }

  Result<std::vector<size_t>> match(const Pattern& pattern, std::string_view text) {
    Pattern::Matches matches = pattern.match_prefixes(text);
    TRY(expander_.spend(matches.work));
    return std::move(matches.lengths);
  }

  Result<std::string> without_prefix(const std::string& text) {
    const bool is_longest = take_if('#');
    const Pattern pattern = TRY(pattern_until('}'));
    const std::vector<size_t> lengths = TRY(match(pattern, text));
    return lengths.empty() ? text : text.substr(is_longest ? lengths.back() : lengths.front());
  }

  Result<std::string> without_suffix(std::string_view text) {
    const bool is_longest = take_if('%');
    const Pattern pattern = TRY(pattern_until('}'));
    size_t kept = text.size();
    for (size_t at = 0; at < text.size(); at += next_code_point(text.substr(at)).length) {
      if (!contains(TRY(match(pattern, text.substr(at))), text.size() - at)) continue;
      kept = at;
      if (is_longest) break;
    }
    return std::string(!is_longest && pattern.matches("") ? text : text.substr(0, kept));
  }

  Result<std::string> replaced(std::string_view text) {
    const bool is_global = take_if('/');
    const Pattern pattern = TRY(pattern_until('/'));
    const std::string replacement = TRY(until('}'));
    std::string out;
    while (!text.empty()) {
      const std::vector<size_t> lengths = TRY(match(pattern, text));
      const bool is_match = !lengths.empty() && lengths.back() > 0;
      const size_t length = is_match ? lengths.back() : next_code_point(text).length;
      TRY(expander_.spend(is_match ? replacement.size() : 0));
      out += is_match ? std::string_view(replacement) : text.substr(0, length);
      text.remove_prefix(length);
      if (is_match && !is_global) break;
    }
    return out += text;
  }

  Expander& expander_;
  std::string_view rest_;
  const Variables& variables_;
  char escape_;
  bool has_quotes_;
  int depth_ = 0;
};

Result<std::string> Expander::word(std::string_view text, const Variables& variables) {
  return Scanner(*this, text, variables, false).until(0);
}

Result<std::string> Expander::heredoc(std::string_view text, const Variables& variables) {
  return Scanner(*this, text, variables, true).until(0);
}

Result<> Expander::spend(size_t work) {
  spent_ += work;
  if (spent_ <= kMostExpansion) return {};
  return fail(ErrorKind::kTooLarge, "the file's variables expand to more than 12MiB",
              "use shorter values, or put long ones in a file");
}

}  // namespace redoubt::dockerfile
