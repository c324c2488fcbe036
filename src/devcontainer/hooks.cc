#include "devcontainer/hooks.h"

#include <algorithm>
#include <span>

namespace redoubt::devcontainer {
namespace {

constexpr const char* kCreatedMark = "/var/tmp/.devcontainer-created";

Result<std::string> sh_command(const JsonValue& command, std::string_view hook) {
  if (command.is_text()) return "/bin/sh -c " + sh_quoted(command.text());
  if (!command.is_array() || !std::ranges::all_of(command.items(), &JsonValue::is_text)) {
    return fail_input(concat(command.line(), ": ", hook, " is not a command"),
                      "write a string, an array of strings, or an object of those");
  }
  std::string line = "exec";
  for (const std::string& word : command.texts()) line += " " + sh_quoted(word);
  return line;
}

Result<std::string> hook_lines(const JsonValue& hook, const char* name,
                               const std::string& directory) {
  const std::vector<const JsonValue*> commands = commands_of(hook);
  if (commands.empty()) return "";
  std::string lines = concat("echo 'redoubt: running ", name, "' >&2; failed=0; jobs=\n");
  for (const JsonValue* command : commands) {
    lines += concat("(cd ", sh_quoted(directory), " && ", TRY(sh_command(*command, name)),
                    ") </dev/null >&2",
                    commands.size() > 1 ? " & jobs=\"$jobs $!\"\n" : " || failed=$?\n");
  }
  return concat(lines, "for job in $jobs; do wait $job || failed=$?; done\n",
                "case $failed in 0) ;; *) echo \"redoubt: ", name,
                " failed with status $failed\" >&2; exit $failed ;; esac\n");
}

Result<std::string> phase_lines(const std::vector<JsonValue>& documents,
                                std::span<const char* const> hooks, const std::string& directory) {
  std::string lines;
  for (const char* hook : hooks) {
    for (const JsonValue& document : documents)
      lines += TRY(hook_lines(document[hook], hook, directory));
  }
  return lines;
}

}  // namespace

std::vector<const JsonValue*> commands_of(const JsonValue& hook) {
  std::vector<const JsonValue*> commands;
  const auto add = [&](const JsonValue& command) {
    if (!command.scalar().empty() || !command.items().empty()) commands.push_back(&command);
  };
  hook.is_object() ? static_cast<void>(std::ranges::for_each(hook.items(), add)) : add(hook);
  return commands;
}

Result<std::string> hook_script(const std::vector<JsonValue>& documents,
                                const std::string& directory) {
  std::string script = TRY(phase_lines(documents, kCreateHooks, directory));
  if (!script.empty()) {
    script = concat("if ! test -e ", kCreatedMark, "; then\n", script, "(: >", kCreatedMark,
                    ") 2>/dev/null || :\nfi\n");
  }
  return script + TRY(phase_lines(documents, kStartHooks, directory));
}

std::string sh_quoted(const std::string& text) {
  return concat("'", replace_all(text, "'", "'\\''"), "'");
}

}  // namespace redoubt::devcontainer
