#include "frontends/cli/help/help_text.h"

namespace redoubt::cli {
namespace {

constexpr size_t kHelpWidth = 80;
constexpr size_t kSummaryColumn = 13;
constexpr size_t kOptionColumn = 26;

constexpr std::string_view kIntroduction =
    R"(redoubt runs an AI agent where it cannot reach your files, keys or network.

usage: redoubt COMMAND [OPTIONS]

To begin, in a project's directory:
    redoubt run                              a shell in a sandbox
    redoubt run --profile claude -- claude   an agent, with its model's API
    redoubt diff                             what it changed
    redoubt apply                            keep that; or: redoubt discard
)";

// `text` is wrapped at `column`. It begins on the next line where `label` leaves it no room.
std::string help_entry(std::string label, size_t column, std::string_view text) {
  std::string lines;
  if (label.size() + 2 > column) lines = std::exchange(label, "") + "\n";
  std::string line = std::move(label);
  line.resize(column - 1, ' ');
  for (const std::string& word : split(text, ' ')) {
    if (line.size() >= column && line.size() + 1 + word.size() > kHelpWidth)
      lines += std::exchange(line, std::string(column - 1, ' ')) + "\n";
    line += " " + word;
  }
  return concat(lines, line, "\n");
}

// One line for each form, where they do not fit on one.
std::string usage_lines(const Command& command) {
  std::string line = concat("usage: redoubt ", command.name, " ", command.usage);
  if (line.size() <= kHelpWidth) return line;
  return replace_all(line, " | ", concat("\n       redoubt ", command.name, " "));
}

}  // namespace

std::string overview_text(const std::vector<CommandGroup>& groups) {
  std::string text(kIntroduction);
  for (const CommandGroup& group : groups) {
    text += concat("\n", group.title, ":\n");
    for (const Command& command : group.commands)
      text += help_entry(concat("  ", command.name), kSummaryColumn, command.summary);
  }
  return text + "\nFor a command's options and examples: redoubt COMMAND --help\n";
}

std::string help_text(const Command& command) {
  std::string text = concat(usage_lines(command), "\n\n", command.summary, "\n");
  if (command.usage.starts_with("[NAME]") && command.name != "profiles")
    text += "Without NAME, that is the latest sandbox of the current directory.\n";
  if (!command.syntax.options.empty()) text += "\nOptions:\n";
  for (const Option& option : command.syntax.options) {
    text += help_entry(concat("  --", option.name, option.value.empty() ? "" : " ", option.value),
                       kOptionColumn, concat(option.help, option.repeatable ? "; repeatable" : ""));
  }
  text += "\nExamples:\n";
  for (const std::string_view example : command.examples)
    text += concat("  redoubt ", example, "\n");
  return text;
}

}  // namespace redoubt::cli
