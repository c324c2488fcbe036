#include "tools/scan/syntax/shell.h"

#include <algorithm>

namespace redoubt::scan {
namespace {

constexpr size_t kMaxNesting = 32;

class ShellReader {
 public:
  ShellReader(std::string_view text, size_t line, Variables& variables, Script& script,
              size_t depth)
      : rest_(text), line_(line), variables_(variables), script_(script), depth_(depth) {}

  // Reads up to the closing character, or to the end where that is 0. Gives the last command.
  Words read_list(char closing) {
    const size_t opened = line_;
    if (++depth_ > kMaxNesting) fail_at(line_, "commands are nested too deeply");
    Words words;
    while (!rest_.empty() && (closing == 0 || rest_[0] != closing) && !script_.fault) {
      if (skip_blank(closing)) continue;
      if (rest_.starts_with("<<") && !rest_.starts_with("<<<")) {
        read_heredoc_start(words, closing);
      } else if (has_text("\n;&|()", rest_.substr(0, 1))) {
        const bool is_piped = rest_[0] == '|' && !rest_.starts_with("||");
        const char separator = take(rest_.starts_with("||") || rest_.starts_with("|&") ? 2 : 1)[0];
        finish(std::exchange(words, {}), is_piped);
        if (separator == '\n') read_heredocs();
        if (separator == '(') read_list(')');
      } else {
        read_word(words, closing);
      }
    }
    if (closing != 0 && take(1).empty()) fail_at(opened, "a bracket or backquote is not closed");
    finish(words, false);
    --depth_;
    return words;
  }

  void finish(const Words& words, bool is_piped) {
    if (words.empty()) return;
    ShellCommand command = unwrap(words);
    command.is_piped = is_piped;
    if (command.words.empty()) remember(command.assignments);
    const std::string program = command.program();
    if (program == "eval" && command.words.size() > 1) {
      Word source{"", command.words[1].line};
      for (size_t i = 1; i < command.words.size(); ++i) source.text += command.words[i].text + " ";
      read_nested(source);
    }
    if (program == "alias") {
      const Word& last = command.words.back();
      read_nested({std::string(cut(last.text, '=').after), last.line});
    }
    for (size_t i = 1; i < command.words.size(); ++i) {
      const std::string& before = command.words[i - 1].text;
      const bool follows_c = before.starts_with('-') && before.size() < 6 && before.ends_with('c');
      const bool is_remote = program == "ssh" && i + 1 == command.words.size();
      if (!is_remote && !(follows_c && (is_shell(program) || program == "su"))) continue;
      read_nested(command.words[i]);
      command.words.resize(i);
    }
    script_.commands.push_back(std::move(command));
  }

 private:
  struct Heredoc {
    std::string end;
    bool is_script = false;
  };

  void fail_at(size_t line, std::string message) {
    if (!script_.fault) script_.fault = {line, std::move(message), "mend the script at that line"};
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += std::ranges::count(taken, '\n');
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip_blank(char closing = 0) {
    if (rest_[0] == '#') return !take(rest_.find_first_of(closing == '`' ? "`\n" : "\n")).empty();
    if (rest_[0] == ' ' || rest_[0] == '\t') return !take(1).empty();
    // Spaces after the backslash are a slip, and the lines still belong together.
    const size_t next = rest_[0] == '\\' ? rest_.find_first_not_of(" \t", 1) : rest_.npos;
    return next != rest_.npos && rest_[next] == '\n' && !take(next + 1).empty();
  }

  // Text that is only maybe a script, so that a fault in it is not the file's.
  void read_nested(const Word& source) {
    if (script_.fault || !variables_.spend(source.text.size())) return;
    ShellReader(source.text, source.line, variables_, script_, depth_).read_list(0);
    script_.fault.reset();
  }

  void remember(const Words& assignments) {
    for (const Word& word : assignments) {
      const Halves halves = cut(word.text, '=');
      // An earlier value, from another branch or a default, says more than an argument or a
      // command's output does.
      const std::string_view value = halves.after;
      const bool is_argument = value.size() == 4 && value.starts_with("${");
      const bool is_output = value.starts_with("$(") && value.ends_with(')');
      if (is_argument || value == "${OPTARG}" || (is_output && !has_any_of(value, "curl wget")) ||
          (value.empty() && variables_.find(assigned_name(word.text)) != nullptr))
        continue;
      variables_.set(std::string(assigned_name(word.text)),
                     {{std::string(halves.after), word.line}}, halves.before.ends_with('+'));
    }
  }

  void read_heredoc_start(const Words& command, char closing) {
    take(rest_.starts_with("<<-") ? 3 : 2);
    while (rest_.starts_with(' ')) take(1);
    Words end;
    read_word(end, closing);
    // A number after << makes it an arithmetic shift, not a here-document.
    if (end.empty() || parse_unsigned(end[0].text) || end[0].text.starts_with('$')) return;
    const std::string program = command.size() < 64 ? unwrap(command).program() : "-";
    heredocs_.push_back({end[0].text, program.empty() || program == "ssh" || is_shell(program)});
  }

  void read_heredocs() {
    for (const Heredoc& heredoc : std::exchange(heredocs_, {})) {
      Word body{"", line_};
      while (!rest_.empty()) {
        const std::string_view line = take(std::min(rest_.find('\n'), rest_.size()) + 1);
        if (trim(line) == heredoc.end) break;
        body.text += line;
      }
      if (heredoc.is_script) read_nested(body);
    }
  }

  void read_array(const std::string& start) {
    take(1);
    Words elements;
    while (!rest_.empty() && rest_[0] != ')' && !script_.fault) {
      if (skip_blank()) continue;
      if (has_text("\n;&|(", rest_.substr(0, 1))) {
        take(1);
      } else {
        read_word(elements, ')');
      }
    }
    take(1);
    variables_.set(std::string(assigned_name(start)), std::move(elements), start.ends_with("+="));
  }

  std::string read_substitution() {
    const char closing = rest_[0] == '`' ? '`' : ')';
    take(closing == '`' ? 1 : 2);
    const Words words = read_list(closing);
    // `# such as this`, between continued lines.
    if (words.empty()) return "";
    const std::string& last = words.back().text;
    if (words[0].text == "pwd" || last == "--show-toplevel") return "${PWD}";
    if (is_one_of(words[0].text, "realpath readlink which command")) return last;
    return concat("$(", program_name(words[0].text), ")");
  }

  // A variable that is a whole word, and that stands for several.
  bool read_spread(Words& words) {
    const size_t quotes = rest_[0] == '"' ? 1 : 0;
    const std::string_view reference = rest_.substr(quotes, reference_length(rest_.substr(quotes)));
    const size_t length = reference.size() + 2 * quotes;
    const std::string_view next = rest_.substr(std::min(length, rest_.size()), 1);
    const bool is_array = has_text(reference, "[@]");
    if (reference.empty() || !has_text(" \t\n;)\\", next) || (quotes == 1 && !is_array))
      return false;
    const std::string_view name = reference.substr(reference[1] == '{' ? 2 : 1);
    const Words* known = variables_.find(name.substr(0, name_length(name)));
    if (known != nullptr && !is_array && known->size() == 1 && known->front().text.empty() &&
        has_text(reference, "-")) {
      known = nullptr;
    }
    for (const Word& word :
         known != nullptr ? *known : Words{{variables_.expand(reference), line_}}) {
      if (is_array) {
        words.push_back(word);
        continue;
      }
      for (std::string& piece : split(replace_all(word.text, "\n", " "), ' ')) {
        if (variables_.spend(sizeof(Word))) words.push_back({std::move(piece), word.line});
      }
    }
    take(length);
    return true;
  }

  bool is_at_word_end(char closing) const {
    return has_text(" \t\n;&|()", rest_.substr(0, 1)) || (closing == '`' && rest_[0] == '`');
  }

  void read_single_quoted(std::string& text) {
    const bool has_escapes = rest_[0] == '$';
    const size_t opened = line_;
    take(has_escapes ? 2 : 1);
    while (!rest_.empty() && rest_[0] != '\'')
      text += take(has_escapes && rest_[0] == '\\' ? 2 : 1);
    if (take(1).empty()) fail_at(opened, "a quote is not closed");
  }

  void read_escape(std::string& text, bool is_quoted) {
    const std::string_view pair = take(2);
    if (pair == "\\\n") return;
    // Before a letter it is more likely part of a Windows path.
    const bool stays =
        is_quoted ? !has_text("\"\\$`", pair.substr(1)) : is_alphanumeric(pair.back());
    text += pair.substr(stays && !text.empty() ? 0 : 1);
  }

  void read_word(Words& words, char closing) {
    if (rest_.empty() || read_spread(words)) return;
    Word word{"", line_};
    size_t quote_line = 0;
    bool was_quoted = false;
    while (!rest_.empty() && !script_.fault && (quote_line != 0 || !is_at_word_end(closing))) {
      const bool is_quoted = quote_line != 0;
      if (rest_[0] == '"') {
        quote_line = is_quoted ? 0 : line_;
        was_quoted = !take(1).empty();
      } else if (!is_quoted && (rest_[0] == '\'' || rest_.starts_with("$'"))) {
        read_single_quoted(word.text);
        was_quoted = true;
      } else if (rest_[0] == '\\') {
        if (!is_quoted && rest_.starts_with("\\ ") && skip_blank()) break;
        read_escape(word.text, is_quoted);
      } else if (rest_.starts_with("$(") || rest_[0] == '`' ||
                 (!is_quoted && rest_.starts_with("<("))) {
        word.text += read_substitution();
      } else if (const size_t length = reference_length(rest_)) {
        word.text += variables_.expand(take(length));
      } else {
        if (rest_.starts_with("${")) variables_.spend(kKiB);
        word.text += take(1);
      }
      if (variables_.is_exhausted()) fail_at(line_, "");
    }
    if (quote_line != 0) fail_at(quote_line, "a quote is not closed");
    if (rest_.starts_with('(') && word.text.ends_with('=') && depth_ < kMaxNesting) {
      ++depth_;
      read_array(word.text);
      --depth_;
    } else if (!variables_.spend(sizeof(Word))) {
      fail_at(line_, "");
    } else if (was_quoted || !word.text.empty()) {
      words.push_back(std::move(word));
    }
  }

  std::string_view rest_;
  size_t line_;
  Variables& variables_;
  Script& script_;
  size_t depth_;
  std::vector<Heredoc> heredocs_;
};

}  // namespace

Script read_shell(const Word& source, Variables& variables) {
  Script script;
  ShellReader(source.text, source.line, variables, script, 0).read_list(0);
  return script;
}

Script read_arguments(const Words& arguments, Variables& variables) {
  Script script;
  ShellReader("", 0, variables, script, 0).finish(arguments, false);
  return script;
}

}  // namespace redoubt::scan
