#include "frontends/cli/help/slips.h"

#include "base/process.h"
#include "base/unicode.h"
#include "policy/profiles.h"

namespace redoubt::cli {
namespace {

// Other tools' words, and ours for the same.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"ls ps status", "list"}, {"rm remove delete", "discard"}, {"shell start", "run"},
    {"kill", "stop"},         {"accept commit", "apply"},      {"revert", "undo"},
    {"pull", "image pull"},   {"images", "image list"},        {"version -v -V", "--version"}};

std::string advice_on_word(const std::vector<Command>& commands, const std::string& word) {
  for (const auto& [theirs, ours] : kSynonyms) {
    if (contains(split(theirs, ' '), word)) return concat("did you mean '", ours, "'?");
  }
  if (word.starts_with('-'))
    return "a command comes first, as in: redoubt run --profile claude -- claude";
  if (policy::find_profile(word))
    return concat("for a sandbox with that profile: redoubt run --profile ", word, " -- COMMAND");
  if (!find_program(word, "/usr/local/bin:/usr/bin:/bin").empty())
    return "to run it in a sandbox: redoubt run -- " + shell_word(word);
  Strings names;
  for (const Command& known : commands) names.emplace_back(known.name);
  const std::string near = nearest_word(word, names);
  return near.empty() ? "see redoubt --help" : concat("did you mean '", near, "'?");
}

}  // namespace

Failure unknown_command(const std::vector<Command>& commands, const std::string& word) {
  return fail_input(concat("there is no command '", word, "'"), advice_on_word(commands, word));
}

Error explain_missing_program(Error cause, const Strings& command) {
  if (command.empty()) return cause;
  const std::string& program = command[0];
  if (command.size() == 1 && program.find_first_of(" |;&<>") != std::string::npos) {
    cause.fix = "no shell reads the command; for one that does: sh -c " + shell_word(program);
  } else if (const Halves halves = cut(program, '=');
             halves.found && !has_text(halves.before, "/")) {
    cause.fix = concat("to set a variable, put --env ", halves.before, "=VALUE before the command");
  }
  return cause;
}

std::string misplaced_profile_notice(const Strings& command) {
  for (size_t at = 1; at + 1 < command.size(); ++at) {
    if (command[at] != "--profile" || !policy::find_profile(command[at + 1])) continue;
    return concat("--profile ", command[at + 1], " goes to ", command[0],
                  "; if it is meant for redoubt, put it before the command");
  }
  return {};
}

}  // namespace redoubt::cli
