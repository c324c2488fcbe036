#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

namespace redoubt::scan {
namespace {

std::optional<Fault> read_commands(const Word& source, Reading& reading) {
  Script script = read_shell(source, reading.variables);
  Container outside{.kind = "the script", .line = source.line};
  for (ShellCommand& command : script.commands) {
    if (command.words.empty()) continue;
    Container container{.kind = "container", .line = command.words[0].line};
    if (read_docker_run(command, container)) {
      // TOKEN=... docker run -e TOKEN
      for (const Word& assignment : command.assignments) apply_option("env", assignment, container);
      reading.containers.push_back(std::move(container));
    } else if (has_any_of(command.program(), "claude codex gemini aider copilot npx")) {
      outside.commands.push_back(std::move(command.words));
    }
  }
  if (!outside.commands.empty()) reading.containers.push_back(std::move(outside));
  return script.fault;
}

// $(NAME) as ${NAME}, and $(shell ...) and $$ as the shell has them.
std::string with_shell_variables(std::string_view line) {
  std::string out;
  while (!line.empty()) {
    const size_t length = line.starts_with("$(") ? name_length(line.substr(2)) : 0;
    if (length > 0 && line.substr(2 + length).starts_with(')')) {
      out += concat("${", line.substr(2, length), "}");
      line.remove_prefix(length + 3);
    } else if (line.starts_with("$(shell ")) {
      out += "$(";
      line.remove_prefix(8);
    } else {
      out += line[0];
      line.remove_prefix(line.starts_with("$$") ? 2 : 1);
    }
  }
  return out;
}

// Each line of a makefile is a script of its own, or an assignment.
void read_make_line(const Word& line, Reading& reading) {
  const std::string text = with_shell_variables(line.text);
  if (text.starts_with('\t') || text.starts_with(' ')) {
    const size_t start = std::min(text.find_first_not_of("\t @-+"), text.size());
    read_commands({text.substr(start), line.line}, reading);
    return;
  }
  const Halves halves = cut(text, '=');
  const std::string name(halves.before.substr(0, name_length(halves.before)));
  const std::string_view sign = trim(halves.before.substr(name.size()));
  if (!halves.found || !(sign.empty() || is_one_of(sign, ": :: ? +"))) return;
  const std::string value =
      replace_all(replace_all(std::string(halves.after), "\\\n", " "), "\t", " ");
  reading.variables.set(name,
                        {{reading.variables.expand(trim(replace_all(value, "\"", ""))), line.line}},
                        sign == "+");
}

// A line at a time, with its continuations, since the rest of these files is not shell.
void read_by_line(std::string_view text, Dialect dialect, Reading& reading) {
  Word joined{"", 1};
  size_t number = 0;
  bool is_fenced = false;
  for (std::string_view line : lines_of(text)) {
    ++number;
    if (trim(line).starts_with("```")) is_fenced = !is_fenced;
    if (dialect == Dialect::kMarkdown && (!is_fenced || trim(line).starts_with("```"))) line = "";
    if (dialect == Dialect::kMarkdown && line.starts_with("$ ")) line.remove_prefix(2);
    if (dialect == Dialect::kUnit && line.starts_with("Exec")) line = cut(line, '=').after;
    const std::string_view marks = dialect == Dialect::kWindows ? "`^" : "\\";
    const size_t last = line.find_last_not_of(" \t");
    if (last != line.npos && contains(marks, line[last])) {
      joined.text += concat(line.substr(0, last), "\\\n");
      continue;
    }
    joined.text += line;
    if (dialect == Dialect::kMake) {
      read_make_line(joined, reading);
    } else {
      read_commands({replace_all(joined.text, "$env:", "$"), joined.line}, reading);
    }
    joined = {"", number + 1};
  }
}

// A job's container, or its services, with the options of `docker create` as one text.
void read_job_containers(const JsonValue& node, Reading& reading) {
  const auto read = [&](const JsonValue& entry) {
    if (!entry["options"].is_scalar()) return;
    read_commands({"docker create " + replace_all(entry["options"].scalar(), "\n", " "),
                   entry["options"].line()},
                  reading);
  };
  read(node);
  for (const JsonValue& service : node.items()) read(service);
}

}  // namespace

void read_script(std::string_view text, Dialect dialect, Reading& reading) {
  if (dialect == Dialect::kShell) {
    reading.fault = read_commands({std::string(text), 1}, reading);
  } else {
    read_by_line(text, dialect, reading);
  }
}

bool read_pipeline(const JsonValue& root, Reading& reading) {
  const size_t before = reading.containers.size();
  for (const JsonValue& item : root.items()) {
    if (is_one_of(item.key(),
                  "run script before_script after_script cmd cmds command commands shell bash")) {
      for (const Word& source : words_of(item)) read_commands(source, reading);
    }
    if (is_one_of(item.key(), "container services")) read_job_containers(item, reading);
    read_pipeline(item, reading);
  }
  return reading.containers.size() > before;
}

}  // namespace redoubt::scan
