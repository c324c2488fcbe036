#include "dockerfile/syntax.h"

#include <algorithm>

#include "base/json_parser.h"
#include "dockerfile/words.h"

namespace redoubt::dockerfile {
namespace {

constexpr std::string_view kKeywords[] = {
    "ADD",    "ARG",        "CMD",   "COPY",       "ENTRYPOINT", "ENV",
    "EXPOSE", "FROM",       "LABEL", "MAINTAINER", "ONBUILD",    "RUN",
    "SHELL",  "STOPSIGNAL", "USER",  "VOLUME",     "WORKDIR",    "HEALTHCHECK"};

std::string_view trim_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

bool is_comment_or_blank(std::string_view line) {
  line = without_leading(line, kBlanks);
  return line.empty() || line[0] == '#';
}

class InstructionReader {
 public:
  explicit InstructionReader(std::string_view text) : rest_(text) {}

  Dockerfile read() {
    read_directives();
    while (!rest_.empty() && !file_.fault) {
      const std::string_view first = take_line();
      if (is_comment_or_blank(first)) continue;
      Instruction instruction = join_lines(without_leading(first, kBlanks));
      if (instruction.text.empty()) continue;
      split_head(instruction);
      if (!file_.fault) read_heredocs(instruction);
      if (file_.instructions.size() == kMaxInstructions)
        file_.fault = {line_, concat("there are over ", kMaxInstructions, " instructions"),
                       "split the file"};
      if (!file_.fault) file_.instructions.push_back(std::move(instruction));
    }
    return std::move(file_);
  }

 private:
  std::string_view take_line() {
    const Halves halves = cut(rest_, '\n');
    rest_ = halves.after;
    ++line_;
    return halves.before;
  }

  // Directives count only before any other line, be it a comment or a blank one.
  void read_directives() {
    for (Strings seen; !file_.fault;) {
      const std::string_view line = trim(cut(rest_, '\n').before);
      if (!line.starts_with('#')) return;
      const Halves halves = cut(line.substr(1), '=');
      const std::string name = lower_case(trim(halves.before));
      const std::string_view value = trim(halves.after);
      if (value.empty() || !contains(Strings{"syntax", "escape", "check"}, name)) return;
      take_line();
      if (contains(seen, name))
        file_.fault = {line_, concat("the ", name, " directive comes twice"), "remove one"};
      seen.push_back(name);
      if (name == "syntax") {
        file_.frontend = value;
        file_.frontend_line = line_;
      } else if (name == "escape" && (value == "\\" || value == "`")) {
        file_.escape = value[0];
      } else if (name == "escape") {
        file_.fault = {line_, "the escape character must be \\ or `", "choose one of them"};
      }
    }
  }

  // An escape character that follows another does not continue the line.
  bool take_continuation(std::string_view& line) const {
    const std::string_view trimmed = trim_end(line);
    if (!trimmed.ends_with(file_.escape) || trimmed.ends_with(std::string(2, file_.escape)))
      return false;
    line = trimmed.substr(0, trimmed.size() - 1);
    return true;
  }

  Instruction join_lines(std::string_view line) {
    Instruction instruction{.line = line_};
    bool continues = take_continuation(line);
    instruction.text = line;
    while (continues && !rest_.empty()) {
      line = take_line();
      instruction.line_starts.push_back(instruction.text.size());
      if (is_comment_or_blank(line)) continue;
      continues = take_continuation(line);
      instruction.text += line;
    }
    instruction.text.resize(trim_end(instruction.text).size());
    return instruction;
  }

  void split_head(Instruction& instruction) {
    WordReader words(instruction.text, file_.escape);
    instruction.keyword = upper_case(words.next());
    if (has_text(instruction.keyword, "\u00a0")) {
      file_.fault = {instruction.line, "this line has a no-break space, as web pages do",
                     "replace it with an ordinary space"};
    } else if (!contains(kKeywords, instruction.keyword)) {
      file_.fault = {instruction.line, "this is not an instruction of a Dockerfile",
                     "check its spelling, or look for a missing backslash on the line before"};
    }
    while (words.rest().starts_with("--")) {
      const std::string_view flag = words.next();
      if (flag == "--") break;
      instruction.flags.emplace_back(flag);
    }
    instruction.arguments_at = instruction.text.size() - words.rest().size();
  }

  void read_heredocs(Instruction& instruction) {
    WordReader words(instruction.arguments(), '\\');
    const std::string keyword =
        instruction.keyword == "ONBUILD" ? upper_case(words.next()) : instruction.keyword;
    if (!contains(Strings{"RUN", "COPY", "ADD"}, keyword) || json_form(words.rest())) return;
    while (!words.rest().empty() && !file_.fault) {
      std::optional<Heredoc> heredoc = heredoc_opened_by(words.next_with_heredoc_name());
      if (!heredoc) continue;
      if (!read_content(*heredoc)) {
        file_.fault = {instruction.line, "this heredoc never ends",
                       "end it with a line that has only its name"};
      }
      instruction.heredocs.push_back(std::move(*heredoc));
    }
  }

  bool read_content(Heredoc& heredoc) {
    while (!rest_.empty()) {
      const std::string_view line = take_line();
      if (trim_end(without_leading(line, heredoc.strips_tabs ? "\t" : "")) == heredoc.name)
        return true;
      heredoc.content += concat(line, "\n");
    }
    return false;
  }

  std::string_view rest_;
  size_t line_ = 0;
  Dockerfile file_;
};

}  // namespace

std::string Heredoc::text() const {
  if (!strips_tabs) return content;
  std::string stripped;
  for (std::string_view rest = content; !rest.empty(); rest = cut(rest, '\n').after)
    stripped += concat(without_leading(cut(rest, '\n').before, "\t"), "\n");
  return stripped;
}

size_t Instruction::line_at(size_t offset_in_text) const {
  return line + static_cast<size_t>(std::ranges::upper_bound(line_starts, offset_in_text) -
                                    line_starts.begin());
}

Dockerfile parse(std::string_view text) {
  return InstructionReader(text).read();
}

std::optional<Strings> json_form(std::string_view text) {
  if (!text.starts_with('[')) return std::nullopt;
  const auto array = parse_json(text, {.strings = JsonStrings::kUnicode, .max_values = 100'000});
  if (!array || !std::ranges::all_of(array->items(), &JsonValue::is_text)) return std::nullopt;
  return array->texts();
}

std::optional<Heredoc> heredoc_opened_by(std::string_view word) {
  word = without_leading(word, "0123456789");
  if (!word.starts_with("<<")) return std::nullopt;
  Heredoc heredoc{.strips_tabs = word.starts_with("<<-")};
  word.remove_prefix(heredoc.strips_tabs ? 3 : 2);
  const std::string_view written = without_leading(word, kBlanks);
  heredoc.name = unquote(written, '\\');
  heredoc.expands = written.find_first_of("'\"") == std::string_view::npos;
  if (heredoc.name.empty() || has_text(written, "<")) return std::nullopt;
  // The shell's $((1 << 2)) opens nothing.
  const bool is_plain = name_length(heredoc.name) == heredoc.name.size() &&
                        !parse_unsigned(heredoc.name.substr(0, 1));
  if (written.size() != word.size() && !is_plain) return std::nullopt;
  return heredoc;
}

}  // namespace redoubt::dockerfile
