#include "frontends/cli/help/manual.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/version.h"

EMBEDDED_FILE(manual_template)

namespace redoubt::cli {
namespace {

// Quotes and hyphens stay the characters that one types, and no line is taken for a request.
std::string roff(std::string_view text) {
  std::string escaped = replace_all(std::string(text), "\\", "\\e");
  escaped = replace_all(replace_all(escaped, "-", "\\-"), "'", "\\(aq");
  return escaped.starts_with('.') ? "\\&" + escaped : escaped;
}

std::string option_entry(const Option& option) {
  return concat(".TP\n\\fB", roff(concat("--", option.name)), "\\fR",
                option.value.empty() ? "" : concat(" \\fI", roff(option.value), "\\fR"), "\n",
                roff(option.help), option.repeatable ? "; repeatable" : "", "\n");
}

// The first command has many options, which others share. Those are only named again.
std::string command_section(const Command& command, const Command& first) {
  std::string text = concat(".SS ", roff(command.name), "\n\\fBredoubt ", roff(command.name),
                            "\\fR ", roff(command.usage), "\n.PP\n", roff(command.summary), "\n");
  Strings shared;
  std::string entries;
  for (const Option& option : command.syntax.options) {
    const auto is_same = [&](const Option& other) {
      return option_entry(other) == option_entry(option);
    };
    if (&command != &first && std::ranges::any_of(first.syntax.options, is_same)) {
      shared.push_back(concat("\\fB", roff(concat("--", option.name)), "\\fR"));
    } else {
      entries += option_entry(option);
    }
  }
  if (!shared.empty())
    text += concat(".PP\nAs for \\fB", first.name, "\\fR:\n", join(shared, ",\n"), ".\n");
  text += entries + ".PP\n.RS\n.EX\n";
  for (const std::string_view example : command.examples)
    text += concat("redoubt ", roff(example), "\n");
  return text + ".EE\n.RE\n";
}

}  // namespace

std::string manual_page(const std::vector<Command>& commands) {
  std::string sections;
  for (const Command& command : commands) sections += command_section(command, commands.front());
  return replace_all(replace_all(std::string(manual_template()), "@VERSION@", kVersion),
                     "@COMMANDS@\n", sections);
}

}  // namespace redoubt::cli
