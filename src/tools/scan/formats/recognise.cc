#include "tools/scan/formats/recognise.h"

#include "base/path.h"

namespace redoubt::scan {
namespace {

enum class Syntax : uint8_t {
  kUnknown,
  kYaml,
  kJson,
  kToml,
  kDockerfile,
  kShell,
  kMake,
  kWindows,
  kUnit,
  kMarkdown
};

struct Name {
  explicit Name(std::string_view path) : whole(lower_case(path)), base(base_name(whole)) {
    const size_t dot = base.rfind('.');
    if (dot != std::string::npos && dot > 0) extension = base.substr(dot + 1);
  }
  bool is_compose() const {
    return base.starts_with("compose.") || base.starts_with("docker-compose");
  }
  bool is_devcontainer() const { return base.ends_with("devcontainer.json"); }
  bool is_mcp() const {
    return base.ends_with("mcp.json") ||
           has_any_of(base, "mcp_config mcp_settings claude_desktop_config");
  }
  bool is_policy() const {
    return base.ends_with("redoubt.toml") || whole.ends_with("redoubt/policy.toml");
  }

  std::string whole;
  std::string base;
  std::string extension;
};

Syntax syntax_by_name(const Name& name) {
  using enum Syntax;
  if (is_one_of(name.extension, "yaml yml")) return kYaml;
  if (is_one_of(name.extension, "json jsonc jsonl ndjson code-workspace")) return kJson;
  if (name.extension == "toml") return kToml;
  if (is_one_of(name.extension, "sh bash zsh ksh")) return kShell;
  if (is_one_of(name.extension, "ps1 bat cmd")) return kWindows;
  if (name.extension == "service") return kUnit;
  if (is_one_of(name.extension, "md markdown")) return kMarkdown;
  if (name.extension == "mk" || is_one_of(name.base, "makefile gnumakefile justfile")) return kMake;
  const bool is_other = is_one_of(
      name.extension,
      "dockerignore j2 jinja tmpl tpl template in erb go py js ts rb rs c cc h java html");
  const bool is_named = has_any_of(cut(name.base, '.').before, "dockerfile containerfile") ||
                        is_one_of(name.extension, "dockerfile containerfile");
  return is_named && !is_other ? kDockerfile : kUnknown;
}

std::string_view first_statement(std::string_view text) {
  for (; !text.empty(); text = cut(text, '\n').after) {
    const std::string_view line = trim(cut(text, '\n').before);
    if (!line.empty() && !line.starts_with('#')) return line;
  }
  return {};
}

bool has_shell_line(std::string_view text) {
  const std::string_view line = cut(text, '\n').before;
  return line.starts_with("#!") && has_any_of(line, "/sh bash zsh dash ksh /ash");
}

bool starts_containers(std::string_view text) {
  const std::string lower = lower_case(text);
  return (has_any_of(lower, "docker podman nerdctl finch container_ engine") &&
          has_any_of(lower, "run create")) ||
         has_any_of(lower, "--dangerously- --yolo bypasspermissions danger-full-access");
}

bool has_line(std::string_view text, std::string_view start) {
  return text.starts_with(start) || has_text(text, concat("\n", start));
}

Syntax syntax_by_content(std::string_view text) {
  using enum Syntax;
  if (has_shell_line(text)) return kShell;
  const std::string_view first = first_statement(text);
  const std::string word = upper_case(cut(first, ' ').before);
  if (is_one_of(word, "FROM ARG")) return kDockerfile;
  const bool is_table =
      first.starts_with('[') && first.size() > 2 &&
      (is_alphanumeric(first[1]) || (first[1] == '[' && is_alphanumeric(first[2])));
  if (is_table || has_text(first, " = ")) return kToml;
  if (first.find_first_of("{[") == 0 || first.starts_with("//") || first.starts_with("/*"))
    return kJson;
  if (word.ends_with(':') || word.starts_with('-') || word == "%YAML") return kYaml;
  return starts_containers(text) ? kShell : kUnknown;
}

// Other programs' settings have a version and a workspace too.
bool is_policy(const JsonValue& root) {
  const JsonValue& network = root["network"];
  const JsonValue& secrets = root["secret"];
  return network["rule"].exists() || network["routes"].exists() || network["unlisted"].exists() ||
         root["filesystem"]["read"].exists() ||
         (!secrets.items().empty() && secrets.items()[0]["hosts"].exists()) ||
         (root["version"].scalar() == "1" &&
          (root["profiles"].exists() || root["env"].exists() || root["limits"].exists() ||
           root["workspace"].exists() || root["tool"].exists() || root.items().size() == 1));
}

bool read_tree(const Name& name, const JsonValue& root, Reading& reading) {
  const bool is_container = read_kubernetes(root, reading) || read_inspection(root, reading) ||
                            read_compose(root, name.is_compose(), reading) ||
                            read_devcontainer(root, name.is_devcontainer(), reading);
  // A dev container's settings for the editor can have servers too.
  const bool has_servers = read_mcp_settings(root, name.is_mcp(), reading);
  return is_container || has_servers || read_pipeline(root, reading);
}

bool read_documents(const Name& name, Syntax syntax, const std::string& text, Reading& reading) {
  // YAML may be written as JSON, with the tabs and escapes that only a JSON parser takes.
  Documents documents;
  if (syntax == Syntax::kJson || (syntax == Syntax::kYaml && trim(text).starts_with('{')))
    documents = read_json(text);
  if (syntax == Syntax::kYaml && (documents.fault || documents.roots.empty()))
    documents = read_yaml(text);
  if (syntax == Syntax::kToml) documents = read_toml(text);
  reading.fault = documents.fault;

  bool is_known = documents.fault || name.is_compose() || name.is_mcp() || name.is_devcontainer();
  for (const JsonValue& root : documents.roots) {
    if (syntax == Syntax::kToml && (name.is_policy() || is_policy(root))) {
      read_policy(text, root, reading);
      return true;
    }
    is_known = read_tree(name, root, reading) || is_known;
  }
  return is_known;
}

}  // namespace

Container& Reading::add(std::string kind, std::string name, size_t line) {
  // Past the limit the file will be refused. Until then the last container is reused, to bound
  // memory.
  if (!variables.spend(sizeof(Container)) && !containers.empty()) containers.pop_back();
  containers.push_back({std::move(kind), std::move(name), line});
  return containers.back();
}

bool may_be_a_setup(std::string_view path) {
  const Name name(path);
  const Syntax syntax = syntax_by_name(name);
  return syntax == Syntax::kUnknown ? name.extension.empty() : syntax != Syntax::kMarkdown;
}

bool seems_a_setup(std::string_view path, std::string_view text) {
  const Name name(path);
  const Syntax syntax = syntax_by_name(name);
  if (syntax == Syntax::kUnknown) return has_shell_line(text) && starts_containers(text);
  if (syntax == Syntax::kDockerfile)
    return name.base == "dockerfile" || syntax_by_content(text) == Syntax::kDockerfile;
  if (syntax > Syntax::kDockerfile) return starts_containers(text);
  if (name.is_compose() || name.is_devcontainer() || name.is_mcp() || name.is_policy()) return true;
  if (has_any_of(text, "mcpServers mcp_servers context_servers")) return true;
  if (syntax == Syntax::kToml)
    return has_any_of(text, "[[network.rule]] [[secret]] [filesystem] sandbox_mode");
  if (has_text(text, "apiVersion") && has_text(text, "kind")) return true;
  if (syntax == Syntax::kYaml)
    return has_line(text, "services:") || has_text(text, "docker run") ||
           has_text(text, "podman run") || (has_line(text, "jobs:") && has_text(text, "options:"));
  return has_any_of(
             text, R"("HostConfig" "RepoTags" "runArgs" "mcp" "mcp.servers" "stdio" "defaultMode" )"
                   R"("enableAllProjectMcpServers" .autoApprove" "Bash)") ||
         (has_text(text, "\"services\"") && has_text(text, "\"image\""));
}

bool is_template(std::string_view path, std::string_view text) {
  if (syntax_by_name(Name(path)) != Syntax::kYaml) return false;
  for (const std::string_view line : lines_of(text)) {
    if (trim(line).starts_with("{{") || trim(line).starts_with("{%")) return true;
  }
  return has_text(path, "templates/") && has_text(text, "{{");
}

std::optional<Reading> read_setup(std::string_view path, const std::string& text) {
  const Name name(path);
  Syntax syntax = syntax_by_name(name);
  if (syntax == Syntax::kUnknown) syntax = syntax_by_content(text);
  Reading reading;
  switch (syntax) {
    case Syntax::kUnknown:
      return std::nullopt;
    case Syntax::kDockerfile:
      read_dockerfile(text, reading);
      break;
    case Syntax::kShell:
      read_script(text, Dialect::kShell, reading);
      break;
    case Syntax::kMake:
      read_script(text, Dialect::kMake, reading);
      break;
    case Syntax::kWindows:
      read_script(text, Dialect::kWindows, reading);
      break;
    case Syntax::kUnit:
      read_script(text, Dialect::kUnit, reading);
      break;
    case Syntax::kMarkdown:
      read_script(text, Dialect::kMarkdown, reading);
      break;
    default:
      if (!read_documents(name, syntax, text, reading)) return std::nullopt;
  }
  return reading;
}

}  // namespace redoubt::scan
