#include "dockerfile/scope.h"

#include "base/path.h"
#include "dockerfile/words.h"

namespace redoubt::dockerfile {

Strings Scope::words() const {
  std::optional<Strings> listed = json_form(instruction.arguments());
  return listed ? std::move(*listed) : split_words(instruction.arguments(), escape);
}

Strings Scope::command(std::string_view text) const {
  std::optional<Strings> listed = json_form(text);
  return listed ? std::move(*listed) : in_shell(std::string(text));
}

Strings Scope::in_shell(std::string script) const {
  Strings words = config.shell.empty() ? Strings{"/bin/sh", "-c"} : config.shell;
  words.push_back(std::move(script));
  return words;
}

std::string Scope::directory() const {
  return absolute_path("/", config.working_directory);
}

Result<Flags> Flags::read(const Instruction& instruction, const Strings& known) {
  Flags flags;
  for (const std::string& flag : instruction.flags) {
    const Halves halves = cut(std::string_view(flag).substr(2), '=');
    const std::string name(halves.before);
    const bool may_repeat = contains(known, name + "+");
    if (!may_repeat && (!contains(known, name) || name.ends_with('+'))) {
      return unsupported(concat(instruction.keyword, " --", name),
                         known.empty() ? "leave it out"
                                       : "use only --" + replace_all(join(known, ", --"), "+", ""));
    }
    if (!may_repeat && flags.has(name))
      return fail_input(concat("--", name, " is given twice"), "give it once");
    if (!halves.found && !contains(Strings{"link", "parents", "unpack"}, name))
      return fail_input(concat("--", name, " needs a value"), concat("write --", name, "=VALUE"));
    flags.values_[name].emplace_back(halves.after);
  }
  return flags;
}

Result<bool> Flags::is_on(const std::string& name) const {
  return has(name) ? parse_switch("--" + name, value(name)) : false;
}

Failure unsupported(std::string_view what, std::string fix) {
  return fail(ErrorKind::kUnsupported, concat(what, " is not supported"), std::move(fix));
}

Result<bool> parse_switch(std::string_view name, std::string_view value) {
  if (value.empty() || equal_ignoring_case(value, "true")) return true;
  if (equal_ignoring_case(value, "false")) return false;
  return fail_input(concat(name, " is either true or false"), "write it without a value");
}

}  // namespace redoubt::dockerfile
