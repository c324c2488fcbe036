#include "frontends/cli/help/completion.h"

#include <algorithm>

#include "base/unicode.h"
#include "image/store.h"
#include "policy/profiles.h"
#include "store/state.h"

namespace redoubt::cli {
namespace {

struct Candidate {
  std::string word;
  std::string meaning;
};
using Candidates = std::vector<Candidate>;

std::string offer(const Candidates& candidates, std::string_view begun) {
  std::string answer = "words\n";
  for (const auto& [word, meaning] : candidates) {
    if (word.starts_with(begun) && printable(word) == word)
      answer += concat(word, "\t", printable(meaning), "\n");
  }
  return answer;
}

// Pressing Tab creates nothing.
Result<store::State> existing_state() {
  const store::Host host = TRY(store::Host::discover());
  if (!is_directory(host.state_path())) return fail("there is no state");
  return store::State::open(host);
}

Candidates sandbox_names() {
  Candidates names;
  for (const store::SandboxRecord& record :
       existing_state().and_then(&store::State::list).value_or(store::State::Listing()).records) {
    if (!record.finished) names.push_back({record.name, record.project});
  }
  return names;
}

Candidates image_names() {
  const auto listing = []() -> Result<image::ImageStore::Listing> {
    return TRY(image::ImageStore::open(TRY(existing_state()).directory())).list();
  }();
  Candidates names;
  for (const image::ImageStore::Listed& image :
       listing.value_or(image::ImageStore::Listing()).images) {
    for (const std::string& name : image.names) names.push_back({name, image.record.short_id()});
  }
  return names;
}

Candidates profile_names() {
  Candidates names;
  for (const policy::Profile& profile : policy::built_in_profiles()) {
    names.push_back({std::string(profile.name),
                     std::string(trim(cut(cut(profile.text, '\n').before, '#').after))});
  }
  return names;
}

// In a usage, capitals stand for something and small letters for themselves.
bool is_literal(std::string_view word) {
  return !word.empty() &&
         std::ranges::all_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

// Those of a value such as "kvm|tcg", or of a help that ends in "text (the default), json or
// sarif".
Candidates choices_of(const Option& option) {
  Candidates choices;
  for (const std::string& word : split(option.value, '|')) {
    if (is_literal(word)) choices.push_back({word});
  }
  Strings words = split(replace_all(std::string(option.help), " (the default)", ""), ' ');
  if (!choices.empty() || words.size() < 3 || words[words.size() - 2] != "or") return choices;
  words.erase(words.end() - 2);
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    if (choices.size() >= 2 && !word->ends_with(',')) break;
    choices.insert(choices.begin(), {std::string(cut(*word, ',').before)});
    if (!is_literal(choices.front().word)) return {};
  }
  return choices;
}

std::string complete_value(const Option& option, std::string_view begun) {
  const std::string_view name = option.name;
  if (option.value == "FILE" || option.value == "PATH") return "files\n";
  if (option.value == "DIR") return "directories\n";
  if (name == "profile") return offer(profile_names(), begun);
  if (name == "name") return offer(sandbox_names(), begun);
  if (name == "image") return offer(image_names(), begun);
  return offer(choices_of(option), begun);
}

std::string complete_option(const Syntax& syntax, std::string_view begun) {
  Candidates options;
  for (const Option& option : syntax.options)
    options.push_back({concat("--", option.name), std::string(option.help)});
  options.push_back({"--help", "list the options"});
  return offer(options, begun);
}

// For each form in a usage such as "pull REF | remove NAME...", what is not an option.
std::vector<Strings> forms_of(std::string_view usage) {
  std::vector<Strings> forms(1);
  std::ptrdiff_t depth = 0;
  bool is_among_options = false;
  for (const std::string& piece : split(usage, ' ')) {
    if (depth == 0) is_among_options = piece.starts_with("[-") || piece == "[OPTIONS]";
    if (depth == 0 && piece == "|") {
      forms.emplace_back();
    } else if (!is_among_options) {
      forms.back().push_back(replace_all(replace_all(piece, "[", ""), "]", ""));
    }
    depth += std::ranges::count(piece, '[') - std::ranges::count(piece, ']');
  }
  return forms;
}

// What may stand after these words: in each form that they fit, an action or a placeholder.
Strings expected_after(const Command& command, const Strings& words) {
  Strings expected;
  for (const Strings& form : forms_of(command.usage)) {
    if (form.empty() || (!words.empty() && is_literal(form[0]) && form[0] != words[0])) continue;
    if (words.size() < form.size() || form.back().ends_with("..."))
      expected.push_back(form[std::min(words.size(), form.size() - 1)]);
  }
  return expected;
}

bool begins_a_command(const Strings& expected) {
  return contains(expected, "COMMAND...") || contains(expected, "SERVER...");
}

std::string complete_word(const Command& command, const Strings& expected, std::string_view begun) {
  Candidates candidates;
  for (const std::string& word : expected) {
    if (contains(Strings{"PATH...", "SOURCE", "DESTINATION", "FILE"}, word)) return "files\n";
    if (word == "DIR") return "directories\n";
    if (word == "NAME" && command.name == "profiles") return offer(profile_names(), begun);
    if (word == "IMAGE" || (word == "NAME..." && command.name == "image"))
      return offer(image_names(), begun);
    if (word == "NAME" && command.name != "image") return offer(sandbox_names(), begun);
    if (is_literal(word)) candidates.push_back({word});
  }
  return offer(candidates, begun);
}

std::string complete_arguments(const Command& command, const Strings& typed) {
  const Syntax& syntax = command.syntax;
  const auto find_option = [&](std::string_view word) {
    return std::ranges::find_if(syntax.options, [&](const Option& option) {
      return !option.value.empty() && word == concat("--", option.name);
    });
  };
  const size_t last = typed.size() - 1;
  Strings words;
  bool takes_options = true;
  for (size_t at = 1;; ++at) {
    const std::string& word = typed[at];
    if (takes_options && word.starts_with('-')) {
      if (at == last) return complete_option(syntax, word);
      const auto valued = find_option(word);
      if (valued != syntax.options.end() && ++at == last) return complete_value(*valued, typed[at]);
      takes_options = word != "--";
      continue;
    }
    if (!takes_options && syntax.takes_paths) return "files\n";
    const Strings expected = expected_after(command, words);
    if (begins_a_command(expected)) return concat("command ", at, "\n");
    if (at == last) return complete_word(command, expected, word);
    words.push_back(word);
  }
}

}  // namespace

std::string complete(const std::vector<Command>& commands, const Strings& typed) {
  if (typed.empty()) return offer({}, "");
  if (typed.size() == 1 || (typed.size() == 2 && typed[0] == "help")) {
    Candidates names;
    for (const Command& command : commands)
      names.push_back({std::string(command.name), std::string(command.summary)});
    if (typed[0].starts_with('-'))
      names = {{"--help", "list the commands"}, {"--version", "print the release"}};
    return offer(names, typed.back());
  }
  const auto command = std::ranges::find(commands, typed[0], &Command::name);
  return command == commands.end() ? offer({}, "") : complete_arguments(*command, typed);
}

}  // namespace redoubt::cli
