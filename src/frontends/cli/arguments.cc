#include "frontends/cli/arguments.h"

#include <getopt.h>

#include <algorithm>

#include "base/process.h"

namespace redoubt::cli {
namespace {

constexpr int kWord = 1;  // what getopt gives for an argument that is not an option

Strings option_names(const Syntax& syntax) {
  Strings names;
  for (const Option& option : syntax.options) names.push_back(concat("--", option.name));
  return names;
}

Failure unknown_option(const Syntax& syntax, std::string_view typed, const std::string& help) {
  Strings names = option_names(syntax);
  const std::string_view name = cut(typed, '=').before;
  if (contains(names, name)) return fail_input(concat(name, " takes no value"), help);
  const std::string message = concat("there is no option ", name);
  if (name.size() == 2) {
    std::erase_if(names, [&](const std::string& known) { return known[2] != name[1]; });
    return fail_input(message, concat("options are written in full",
                                      names.empty() ? "; " + help : ": " + join(names, ", ")));
  }
  if (const std::string near = nearest_word(name, names); !near.empty())
    return fail_input(message, concat("did you mean ", near, "?"));
  return fail_input(message, syntax.takes_command
                                 ? "put a program's own options after its name, or " + help
                                 : help);
}

Failure surplus_word(const Syntax& syntax, const std::string& word, const std::string& help) {
  std::string fix = help;
  if (syntax.takes_paths) fix = "to name paths, put -- before them";
  if (contains(option_names(syntax), "--name")) fix = "to name the sandbox, write --name " + word;
  return fail_input(concat("'", word, "' is one argument too many"), fix);
}

Result<> take_option(const Option& option, Arguments& arguments) {
  const std::string value = optarg != nullptr ? optarg : "";
  if (!option.value.empty() && value.empty())
    return fail_input(concat("--", option.name, " has an empty value"),
                      concat("write --", option.name, " ", option.value));
  Strings& values = arguments.options[option.name];
  if (!option.repeatable && !values.empty() && values[0] != value) {
    return fail_input(concat("--", option.name, " is given twice"), "give it once");
  }
  values.push_back(value);
  return {};
}

}  // namespace

Strings Arguments::all(const std::string& option) const {
  return has(option) ? options.at(option) : Strings();
}

std::string Arguments::value(const std::string& option) const {
  return has(option) ? options.at(option).back() : std::string();
}

Result<Arguments> parse_arguments(const Syntax& syntax, const Strings& typed) {
  const std::string help = concat("see redoubt ", typed.at(0), " --help");
  std::vector<option> table;
  table.reserve(syntax.options.size() + 2);
  std::string letters = syntax.takes_command ? "+:h" : "-:h";
  for (const Option& entry : syntax.options) {
    if (entry.letter != 0) letters += concat(entry.letter, ":");
    table.push_back(
        {.name = entry.name, .has_arg = entry.value.empty() ? no_argument : required_argument});
  }
  table.push_back({.name = "help", .val = 'h'});
  table.emplace_back();

  const std::vector<char*> pointers = c_strings(typed);
  const int count = static_cast<int>(typed.size());
  Arguments arguments;
  optind = 0;
  for (int at = 1, index = 0;; at = optind) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there are no threads yet
    const int found = getopt_long(count, pointers.data(), letters.c_str(), table.data(), &index);
    if (found < 0) break;
    if (found == 'h') return Arguments{.options = {{"help", {}}}};
    if (found == ':') return fail_input(typed[at] + " needs a value", help);
    const auto lettered = std::ranges::find(syntax.options, found, &Option::letter);
    if (found == kWord) {
      arguments.words.push_back(typed[at]);
    } else if (found != 0 && lettered != syntax.options.end()) {
      TRY(take_option(*lettered, arguments));
    } else if (found != 0 || cut(typed[at], '=').before != concat("--", table[index].name)) {
      // An abbreviation would stop working as soon as another option began the same way.
      return unknown_option(syntax, typed[at], help);
    } else if (optind == at + 2 &&
               (typed[at + 1] == "--" || contains(option_names(syntax), typed[at + 1]))) {
      return fail_input(typed[at] + " needs a value",
                        concat("write ", typed[at], " ", syntax.options[index].value));
    } else {
      TRY(take_option(syntax.options[index], arguments));
    }
  }
  Strings& last = syntax.takes_command || syntax.takes_paths ? arguments.rest : arguments.words;
  last.insert(last.end(), typed.begin() + optind, typed.end());
  if (arguments.words.size() > syntax.most_words)
    return surplus_word(syntax, arguments.words[syntax.most_words], help);
  return arguments;
}

}  // namespace redoubt::cli
