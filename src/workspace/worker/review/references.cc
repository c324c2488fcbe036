#include "workspace/worker/review/references.h"

#include <algorithm>
#include <span>

#include "base/path.h"
#include "workspace/harmless_dot_files.h"
#include "workspace/hiding/assignments.h"
#include "workspace/host_run_files.h"
#include "workspace/worker/review/shell_commands.h"

namespace redoubt::workspace {
namespace {

using References = std::vector<FileReference>;
using CommandWords = std::span<const std::string>;

constexpr std::string_view kShellNames = "*.sh *.bash *.zsh *.fish";
constexpr std::string_view kCodeNames =
    "*.sh *.bash *.zsh *.fish *.py *.js *.mjs *.cjs *.ts *.mts *.rb *.pl *.php *.lua *.r *.el "
    "*.vim *.ps1 *.jar *.exs *.go";
constexpr std::string_view kSourcingCommands = ". source source_env source_env_if_exists";
constexpr std::string_view kInterpreters =
    "sh bash zsh dash ksh fish python python2* python3* node nodejs deno bun tsx ts-node ruby perl "
    "php lua rscript pwsh";
// These run the rest of their words as a command.
constexpr std::string_view kCommandWrappers =
    "exec command builtin eval env time nice nohup sudo timeout xargs npx bunx pnpm yarn uv uvx "
    "poetry pipenv pdm bundle run";
// In lower case: the settings whose value is a command, and those whose value is loaded.
constexpr std::string_view kCommandSettingNames =
    "*command *commands cmd entry run *script scripts exec bash *helper *refresh enter leave "
    "*install init_hook notify";
constexpr std::string_view kFileSettingNames = "_.source _.file envfile env_file yarnpath require";

// What direnv's `use` loads.
constexpr std::pair<std::string_view, std::string_view> kDirenvLayouts[] = {
    {"flake", "flake.nix flake.lock"},
    {"nix", "shell.nix default.nix"},
    {"devenv", "devenv.nix devenv.local.nix devenv.yaml devenv.lock"},
    {"guix", "guix.scm manifest.scm"}};

bool has_name(std::string_view names, std::string_view path) {
  return matches_any_name(names, lower_case(base_name(path)));
}

// An expansion at the start is taken for one of the directories that the caller tries anyway:
// $PWD, $(dirname "$0"), ${workspaceFolder}. Elsewhere it may be anything.
void add_reference(References& found, std::string path, FileSyntax syntax) {
  const std::string unknown_directory = {kUnknownExpansion, '/'};
  const bool follows_expansion = path.starts_with(unknown_directory);
  size_t start = 0;
  while (path.compare(start, 2, unknown_directory) == 0) start += 2;
  path.erase(0, start);
  std::ranges::replace(path, kUnknownExpansion, '*');
  if (path.find_first_not_of("*/.") == std::string::npos || path.starts_with('~')) return;
  found.push_back({std::move(path), syntax, follows_expansion});
}

void add_script_references(References& found, std::string_view script, int depth = 0);

CommandWords without_options(CommandWords words) {
  while (!words.empty() && (words[0].starts_with('-') || parse_unsigned(words[0]) ||
                            has_text(words[0], "=") || words[0] == "run")) {
    words = words.subspan(1);
  }
  return words;
}

void add_direnv_layout(References& found, std::string_view layout, CommandWords arguments) {
  const std::string place(arguments.empty() ? "" : cut(arguments[0], '#').before);
  if (place.ends_with(".nix")) return add_reference(found, place, FileSyntax::kNix);
  for (const auto& [name, files] : kDirenvLayouts) {
    if (name != layout) continue;
    for (const std::string& file : split(files, ' '))
      add_reference(found, join_path(place, file), FileSyntax::kNix);
  }
}

void add_interpreted(References& found, CommandWords words, int depth) {
  constexpr int kDeepestCommand = 3;
  const CommandWords arguments = without_options(words.subspan(1));
  if (arguments.empty()) return;
  const std::string& option = words[words.size() - arguments.size() - 1];
  if (has_name("*sh", words[0]) && option.starts_with('-') && option.ends_with('c')) {
    if (depth < kDeepestCommand) add_script_references(found, arguments[0], depth + 1);
  } else if (option == "-m") {
    const std::string module = replace_all(arguments[0], ".", "/");
    for (const char* ending : {".py", "/__main__.py"})
      add_reference(found, module + ending, FileSyntax::kOpaque);
  } else if (option != "-c" && option != "-e") {
    add_reference(found, arguments[0], FileSyntax::kProgram);
    // The first may have been an option's value, as in "bash -o pipefail check.sh".
    if (arguments.size() > 1 && option.starts_with('-') && !has_name(kCodeNames, arguments[0]))
      add_reference(found, arguments[1], FileSyntax::kProgram);
  }
}

void add_command_references(References& found, CommandWords words, int depth) {
  while (!words.empty() && has_name(kCommandWrappers, words[0]) && !words[0].starts_with('.'))
    words = without_options(words.subspan(1));
  if (words.empty()) return;
  const std::string& command = words[0];
  const CommandWords arguments = without_options(words.subspan(1));
  if (matches_any_name(kSourcingCommands, command) && !arguments.empty()) {
    add_reference(found, arguments[0], FileSyntax::kShell);
    if (command.starts_with("source_env"))
      add_reference(found, arguments[0] + "/.envrc", FileSyntax::kShell);
  } else if (command.starts_with("source_up") && !arguments.empty()) {
    for (const char* above : {"../", "../../", "../../../"})
      add_reference(found, above + arguments[0], FileSyntax::kShell);
  } else if (command == "dotenv" || command == "dotenv_if_exists") {
    add_reference(found, arguments.empty() ? ".env" : arguments[0], FileSyntax::kOpaque);
  } else if (command == "PATH_add") {
    // A program there takes the place of `ls` or `git`.
    for (const std::string& directory : arguments)
      add_reference(found, directory + "/*", FileSyntax::kOpaque);
  } else if (command == "use" && !arguments.empty()) {
    add_direnv_layout(found, arguments[0], without_options(arguments.subspan(1)));
  } else if (command.starts_with("use_")) {
    add_direnv_layout(found, command.substr(4), arguments);
  } else if (has_name(kInterpreters, command)) {
    add_interpreted(found, words, depth);
  }
  if ((has_text(command, "/") || has_name(kCodeNames, command)) && !has_text(command, "*"))
    add_reference(found, command, FileSyntax::kProgram);
}

void add_script_references(References& found, std::string_view script, int depth) {
  std::string entered;
  for (const Strings& words : simple_commands_of(script)) {
    if ((words[0] == "cd" || words[0] == "pushd") && words.size() > 1)
      entered = words[1].substr(0, 256);
    References own;
    add_command_references(own, words, depth);
    for (const FileReference& reference : own) {
      // The `cd` may have been in a subshell, or undone.
      found.push_back(reference);
      if (!entered.empty() && !reference.path.starts_with('/'))
        add_reference(found, concat(entered, "/", reference.path), reference.syntax);
    }
  }
}

std::string without_json_escapes(std::string_view text) {
  std::string plain = replace_all(std::string(text), "\\\"", "\"");
  return replace_all(replace_all(std::move(plain), "\\/", "/"), "\\n", "\n");
}

void add_setting_references(References& found, std::string_view name, std::string_view text) {
  const std::string folded = lower_case(name);
  const bool is_command = matches_any_name(kCommandSettingNames, folded);
  const bool is_file = matches_any_name(kFileSettingNames, folded);
  if (!is_command && !is_file && folded != "args") return;
  for (const AssignedValue& value : values_assigned_to(name, text, {})) {
    const std::string plain = without_json_escapes(value.text);
    // Of a program's arguments, only code counts, and not a directory that it is to work on.
    if (is_command || has_name(kCodeNames, plain)) add_script_references(found, plain);
    if (is_file)
      add_reference(found, plain, name == "_.source" ? FileSyntax::kShell : FileSyntax::kOpaque);
  }
}

// A plug-in, as "./tools/rule.js", or the file in source("setup.R") and dofile('x.lua').
void add_quoted_code(References& found, std::string_view text) {
  for (size_t at = 0; (at = text.find_first_of("\"'", at)) != std::string_view::npos;) {
    const std::string_view before = text.substr(0, at++);
    const std::string_view rest = text.substr(at, 256);
    const std::string path(rest.substr(0, rest.find_first_of("\"' \n")));
    const bool is_loaded = before.ends_with("source(") || before.ends_with("dofile(") ||
                           before.ends_with("load ") || before.ends_with("load-file ");
    if ((is_loaded || path.starts_with("./")) && !has_text(path, "*") && has_name(kCodeNames, path))
      add_reference(found, path, is_loaded ? FileSyntax::kSettings : FileSyntax::kProgram);
    if (before.ends_with("require(") && path.starts_with("./"))
      add_reference(found, path + ".js", FileSyntax::kOpaque);
  }
}

References references_in_settings(std::string_view path, std::string_view text) {
  References found;
  // Other tasks run when the user asks, as a build does.
  if (has_name("tasks.json", path) && !has_text(text, "folderOpen")) return found;
  for (const std::string_view name : names_in(text)) add_setting_references(found, name, text);
  add_quoted_code(found, text);
  return found;
}

// "@docs/style.md", outside code, has an agent read that file as instructions too.
References references_in_instructions(std::string_view text) {
  References found;
  bool is_fenced = false;
  for (const std::string& line : split(text, '\n')) {
    if (trim(line).starts_with("```")) is_fenced = !is_fenced;
    bool is_code = is_fenced;
    for (size_t at = 0; at < line.size() && !is_fenced; ++at) {
      if (line[at] == '`' && (is_code || line.find('`', at + 1) != std::string::npos))
        is_code = !is_code;
      if (is_code || line[at] != '@' || (at > 0 && is_alphanumeric(line[at - 1]))) continue;
      const size_t end = std::min(line.find_first_of(" \t\r`#", at), line.size());
      std::string path = line.substr(at + 1, end - at - 1);
      path.erase(path.find_last_not_of(".,;:!?)*_") + 1);
      if (!has_text(path, "*")) add_reference(found, path, FileSyntax::kInstructions);
      at = end - 1;
    }
  }
  return found;
}

References references_in_nix(std::string text) {
  std::ranges::replace_if(
      text, [](char byte) { return contains(std::string_view("\t\r\n;()[]{}"), byte); }, ' ');
  References found;
  for (const std::string& word : split(text, ' ')) {
    if (!word.starts_with("./") && !word.starts_with("../")) continue;
    add_reference(found, word.ends_with(".nix") ? word : word + "/default.nix", FileSyntax::kNix);
  }
  return found;
}

bool is_shell_script(std::string_view path, std::string_view content) {
  if (!content.starts_with("#!"))
    return has_name(kShellNames, path) || !has_text(base_name(path), ".");
  const Strings words = split(trim(cut(content, '\n').before), ' ');
  return std::ranges::any_of(words, [](const auto& word) { return has_name("*sh", word); });
}

}  // namespace

FileSyntax syntax_of_held_file(std::string_view path) {
  using enum FileSyntax;
  const HeldKind kind = held_kind(path);
  const std::string name = lower_case(base_name(path));
  // CI and hosted editors run the whole project, elsewhere. What a debugger or a .env file starts
  // is the user's own program.
  if (kind == HeldKind::kWorkflow ||
      matches_any_name(".replit .gitpod.yml launch.json .env .env.* *.sample *.xml", name))
    return kOpaque;
  if (matches_any_name("*.md *.mdc .cursorrules", name))
    return kind == HeldKind::kAgentSettings ? kInstructions : kOpaque;
  if (matches_any_name(".envrc* .autoenv* .*shrc .*profile .*vimrc .exrc .gdbinit .rvmrc", name) &&
      name != ".rprofile") {
    return kShell;
  }
  // Another script in a held directory is read once a setting names it.
  if (has_name(kShellNames, name) || !has_text(name, "."))
    return kind == HeldKind::kHook || name.starts_with('.') ? kProgram : kOpaque;
  const bool is_settings =
      name.starts_with('.') || matches_any_name("*.json *.jsonc *.y*ml *.toml *.config.*js", name);
  return is_settings ? kSettings : kOpaque;
}

std::vector<FileReference> references_in(std::string_view path, FileSyntax syntax,
                                         std::string_view content) {
  if (syntax == FileSyntax::kSettings) return references_in_settings(path, content);
  if (syntax == FileSyntax::kInstructions) return references_in_instructions(content);
  if (syntax == FileSyntax::kNix) return references_in_nix(std::string(content));
  References found;
  if (syntax == FileSyntax::kShell ||
      (syntax == FileSyntax::kProgram && is_shell_script(path, content)))
    add_script_references(found, content);
  return found;
}

}  // namespace redoubt::workspace
