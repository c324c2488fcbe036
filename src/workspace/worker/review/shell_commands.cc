#include "workspace/worker/review/shell_commands.h"

#include <algorithm>
#include <map>
#include <utility>

namespace redoubt::workspace {
namespace {

constexpr std::string_view kShellKeywords[] = {"if",    "then",     "else",   "elif", "do",
                                               "while", "until",    "!",      "{",    "export",
                                               "local", "readonly", "declare"};
constexpr size_t kDeepestSubstitution = 16;
constexpr size_t kLongestVariable = 256;

bool is_of_a_variable(char byte) {
  return is_alphanumeric(byte) || byte == '_';
}

class CommandReader {
 public:
  explicit CommandReader(std::string_view script) : rest_(script) { read_commands('\0', 0); }
  std::vector<Strings> take() { return std::move(commands_); }

 private:
  bool next_is(std::string_view bytes) const { return !rest_.empty() && contains(bytes, rest_[0]); }

  char take_byte() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }

  std::string_view take_through(char end) {
    const Halves halves = cut(rest_, end);
    rest_ = halves.after;
    return halves.before;
  }

  // Until `closer`, which ends a subshell or a substitution.
  void read_commands(char closer, size_t depth) {
    Strings words;
    bool is_redirected = false;
    while (!rest_.empty() && (closer == '\0' || rest_[0] != closer)) {
      if (next_is(" \t\r")) {
        take_byte();
      } else if (next_is("#")) {
        take_through('\n');
        finish(words);
      } else if (next_is("<>")) {
        is_redirected = true;
        take_byte();
        if (next_is("&")) take_byte();
      } else if (next_is("\n;&|()")) {
        const char separator = take_byte();
        // Before a ")" that closes nothing stands a pattern of a `case`.
        if (separator == ')') words.clear();
        finish(words);
        is_redirected = false;
        if (separator == '(' && depth < kDeepestSubstitution) read_commands(')', depth + 1);
      } else if (std::string word = read_word(closer, depth);
                 !std::exchange(is_redirected, false)) {
        if (!word.empty()) words.push_back(std::move(word));
      }
    }
    if (!rest_.empty()) take_byte();
    finish(words);
  }

  std::string read_word(char closer, size_t depth) {
    std::string word;
    bool is_quoted = false;
    while (!rest_.empty() &&
           (is_quoted || (!next_is(" \t\r\n;&|()<>") && (closer == '\0' || rest_[0] != closer)))) {
      const char byte = take_byte();
      if (byte == '"') {
        is_quoted = !is_quoted;
      } else if (byte == '\'' && !is_quoted) {
        word += take_through('\'');
      } else if (byte == '\\' && !rest_.empty()) {
        if (const char escaped = take_byte(); escaped != '\n') word += escaped;
      } else if (byte == '`' || (byte == '$' && next_is("("))) {
        if (byte == '$') take_byte();
        if (depth < kDeepestSubstitution) read_commands(byte == '$' ? ')' : '`', depth + 1);
        word += kUnknownExpansion;
      } else if (byte == '$') {
        word += read_variable();
      } else if (byte == '=' && !is_quoted && next_is("(")) {
        take_through(')');  // an array, whose items are no commands
        word += byte;
      } else if (byte != '\0') {
        word += byte;
      }
    }
    return word;
  }

  std::string read_variable() {
    std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, is_of_a_variable));
    rest_.remove_prefix(name.size());
    if (name.empty() && next_is("{")) name = take_through('}').substr(1);
    if (name.empty() && next_is("@*#?")) take_byte();
    const auto known = variables_.find(std::string(cut(name, ':').before));
    if (known != variables_.end()) return known->second;
    // ${NAME:-default}
    const std::string_view after = cut(name, ':').after;
    const bool has_default = after.starts_with('-') && !has_text(after, "$");
    return has_default ? std::string(after.substr(1)) : std::string(1, kUnknownExpansion);
  }

  bool note_assignment(std::string_view word) {
    const Halves halves = cut(word, '=');
    if (!halves.found || !std::ranges::all_of(halves.before, is_of_a_variable)) return false;
    variables_[std::string(halves.before)] = halves.after.substr(0, kLongestVariable);
    return true;
  }

  void finish(Strings& words) {
    const auto first = std::ranges::find_if_not(words, [&](const std::string& word) {
      return contains(kShellKeywords, word) || note_assignment(word);
    });
    words.erase(words.begin(), first);
    if (words.size() > 3 && words[0] == "for") note_assignment(concat(words[1], "=", words[3]));
    if (!words.empty()) commands_.push_back(std::exchange(words, {}));
  }

  std::string_view rest_;
  std::map<std::string, std::string> variables_;
  std::vector<Strings> commands_;
};

}  // namespace

std::vector<Strings> simple_commands_of(std::string_view script) {
  return CommandReader(script).take();
}

}  // namespace redoubt::workspace
