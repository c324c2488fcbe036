#include "approvals/question_screen.h"

#include <algorithm>

#include "base/unicode.h"

namespace redoubt::approvals {
namespace {

constexpr std::string_view kBold = "\x1b[1m";
constexpr std::string_view kReverse = "\x1b[7m";
constexpr std::string_view kPlain = "\x1b[0m";
constexpr size_t kFewestColumns = 20;

struct Layout {
  size_t columns;
  Strings lines;

  // Any character beyond ASCII is taken to be wide, so that no line is ever longer than we think.
  void add(std::string_view first, std::string_view text, std::string_view style = {}) {
    const std::string escaped = printable(text);
    const std::string indent =
        first.ends_with("| ") ? std::string(first) : std::string(first.size(), ' ');
    const size_t room = columns - first.size() - 1;
    std::string_view rest = escaped;
    do {
      size_t end = 0;
      for (size_t width = 0; end < rest.size();) {
        const CodePoint point = next_code_point(rest.substr(end));
        width += point.length > 1 ? 2 : 1;
        if (width > room) break;
        end += point.length;
      }
      const size_t space = end < rest.size() ? rest.rfind(' ', end - 1) : std::string_view::npos;
      if (space != std::string_view::npos && space > end / 2) end = space + 1;
      lines.push_back(concat(rest.size() == escaped.size() ? first : indent, style,
                             rest.substr(0, end), kPlain));
      rest.remove_prefix(end);
    } while (!rest.empty());
  }
};

Strings body_of(const OpenQuestion& question, size_t columns) {
  Layout body{columns, {}};
  body.add("  ", question.summary, kBold);
  body.lines.emplace_back();
  for (const std::string& fact : question.facts()) body.add("  ", fact);
  if (question.waiting > 1) body.add("  ", concat(question.waiting - 1, " more wait behind it"));
  if (!question.preview_title.empty()) {
    body.lines.emplace_back();
    body.add("  ", question.preview_title + ":");
  }
  for (const std::string& line : split(replace_all(question.preview, "\r\n", "\n"), '\n'))
    body.add("  | ", replace_all(line, "\t", "  "));
  // A grant too long for the list of choices is shown in the body, which can be paged.
  if (question.grant.size() > columns) body.add("  r: ", question.grant);
  return std::move(body.lines);
}

Strings choices_of(const QuestionScreen& screen, size_t columns) {
  const OpenQuestion& question = screen.question;
  Layout choices{columns, {}};
  choices.add("  y  ", "allow it once");
  if (question.widest >= policy::Scope::kRun) {
    const std::string grant =
        question.grant.size() > columns ? "what ends the text above" : question.grant;
    choices.add("  r  ", concat("allow for the rest of this run: ", grant,
                                question.read_only_grant.empty() ? "" : ", with any method"));
  }
  if (question.widest == policy::Scope::kAlways)
    choices.add("  a  ", "allow that always, for " + question.saved_for);
  if (!question.read_only_grant.empty()) {
    choices.add("  g  ",
                concat(question.widest == policy::Scope::kAlways ? "always" : "for this run",
                       ", for reading only: ", question.read_only_grant));
  }
  choices.add("  n  ", "deny it; what you type after the n is told to the agent");
  if (screen.others > 0)
    choices.add("  x  ", concat("deny it, the ", screen.others, " after it, and all for a minute"));
  return std::move(choices.lines);
}

}  // namespace

std::string QuestionScreen::draw(size_t columns, size_t rows) const {
  columns = std::max(columns, kFewestColumns);
  const Strings body = body_of(question, columns);
  const Strings choices = choices_of(*this, columns);
  constexpr size_t kOwnRows = 5;
  const size_t room = std::max(rows, choices.size() + kOwnRows + 3) - choices.size() - kOwnRows;
  const size_t pages = (body.size() + room - 1) / room;
  const size_t first = page % pages * room;

  Layout screen{columns, {}};
  const auto add_one = [&](std::string_view text, std::string_view style) {
    const size_t count = screen.lines.size();
    screen.add("", text, style);
    screen.lines.resize(count + 1);
  };
  add_one(concat(" redoubt: the sandbox ", question.sandbox, " needs your approval (", question.id,
                 ") "),
          kReverse);
  screen.lines.emplace_back();
  for (size_t i = first; i < std::min(body.size(), first + room); ++i)
    screen.lines.push_back(body[i]);
  add_one(
      pages > 1 ? concat("  page ", (page % pages) + 1, " of ", pages, "; Tab shows the next") : "",
      kBold);
  screen.lines.insert(screen.lines.end(), choices.begin(), choices.end());
  add_one(note, kBold);
  constexpr std::string_view kPrompt = "answer, then Enter: ";
  const size_t shown =
      std::min(typed.size(), columns > 2 * kPrompt.size() ? columns - kPrompt.size() - 2 : 8);
  add_one(takes_keys ? concat(kPrompt, typed.substr(typed.size() - shown)) : "...", {});

  std::string out;
  for (size_t row = 0; row < screen.lines.size(); ++row)
    out += concat("\x1b[", row + 1, ";1H\x1b[2K", screen.lines[row]);
  return out + "\x1b[J";
}

std::optional<TypedAnswer> parse_typed_answer(std::string_view line, const OpenQuestion& question) {
  const Halves halves = cut(trim(line), ' ');
  std::string word = lower_case(halves.before);
  if (word.ends_with(',') || word.ends_with(':')) word.pop_back();
  const std::string by = "terminal";
  if (contains(Strings{"n", "no", "d", "deny"}, word))
    return TypedAnswer{{policy::Scope::kNone, by, std::string(trim(halves.after))}};
  // A sentence that begins with "a" or "yes" was meant for the agent.
  if (halves.found) return std::nullopt;
  if (word == "x") return TypedAnswer{{policy::Scope::kNone, by, ""}, true};
  if (contains(Strings{"y", "yes", "o", "once"}, word))
    return TypedAnswer{{policy::Scope::kOnce, by, ""}};
  if (word == "r" || word == "run") return TypedAnswer{{policy::Scope::kRun, by, ""}};
  if (word == "a" || word == "always") return TypedAnswer{{policy::Scope::kAlways, by, ""}};
  if (word == "g" && !question.read_only_grant.empty())
    return TypedAnswer{{question.widest, by, "", true}};
  return std::nullopt;
}

}  // namespace redoubt::approvals
