#include <algorithm>

#include "tools/scan/checks/checks.h"
#include "tools/scan/checks/secrets.h"

namespace redoubt::scan {
namespace {

constexpr std::string_view kAgents =
    "claude codex gemini aider opencode goose copilot cursor-agent";
constexpr std::string_view kAgentImages =
    "claude-code openai/codex codex-universal gemini-cli aider openhands opencode autogpt auto-gpt "
    "open-interpreter";
constexpr std::string_view kSwitchesForNotAsking =
    "--dangerously-skip-permissions --dangerously-bypass-approvals-and-sandbox --yolo --yes-always "
    "--allow-all-tools bypassPermissions danger-full-access";
constexpr std::string_view kShellServers =
    "desktop-commander mcp-shell shell-mcp shell-server server-shell server-commands terminal-mcp "
    "mcp-terminal terminal-controller iterm-mcp cli-mcp-server code-runner code-executor mcp-bash "
    "bash-mcp";

enum class Phase : uint8_t { kBuild, kRun, kServer, kHost };

bool is_download(const ShellCommand& command) {
  return is_one_of(command.program(), "curl wget");
}

// curl | sh, sh -c "$(curl ...)" or sh <(curl ...)
bool runs_a_download(const std::vector<ShellCommand>& commands, size_t index) {
  const ShellCommand& command = commands[index];
  const std::string program = command.program();
  const auto is_fetched = [](const Word& word) { return is_one_of(word.text, "$(curl) $(wget)"); };
  if (is_one_of(program, "$(curl) $(wget)")) return true;
  if (is_shell(program) || is_one_of(program, "source .")) {
    if (command.words.size() > 1 && is_fetched(command.words[1])) return true;
  } else if (!is_one_of(program, "python python3 node perl ruby php") ||
             (command.words.size() > 1 && command.words[1].text != "-")) {
    return false;
  }
  return index > 0 && commands[index - 1].is_piped && is_download(commands[index - 1]);
}

// The package that npx, uvx or the like is to fetch and run, or null.
const Word* fetched_package(const ShellCommand& command) {
  const Words& words = command.words;
  const std::string program = command.program();
  size_t at = 1;
  if (words.size() > 1 &&
      is_one_of(concat(program, ":", words[1].text), "pnpm:dlx yarn:dlx pipx:run npm:exec bun:x")) {
    at = 2;
  } else if (!is_one_of(program, "npx bunx pnpx uvx")) {
    return nullptr;
  }
  for (; at < words.size() && words[at].text.starts_with('-'); ++at) {
    if (is_one_of(words[at].text, "--no-install --no --offline") ||
        has_text(words[at].text, "--package="))
      return nullptr;
    if (is_one_of(words[at].text, "--python --with --index --index-url --registry --directory"))
      ++at;
  }
  return at < words.size() ? &words[at] : nullptr;
}

bool is_pinned(std::string_view package) {
  // Local files, and the tools that run them from a project's own dependencies.
  if (package.find_first_of("./~$") == 0 || is_one_of(package, "tsx ts-node nx")) return true;
  const size_t sign = package.find_last_of("@=#");
  if (sign == package.npos || sign == 0) return false;
  std::string_view version = package.substr(sign + 1);
  if (version.starts_with('v')) version.remove_prefix(1);
  const bool is_commit =
      version.size() >= 7 && version.find_first_not_of("0123456789abcdef") == version.npos;
  return is_commit || version.starts_with('$') ||
         (version.find_first_of("0123456789") == 0 && has_text(version, ".") &&
          package[sign - 1] != '>' && !version.ends_with(".x") && !version.ends_with('*'));
}

class CommandChecker {
 public:
  CommandChecker(const Container& container, Findings& findings)
      : container_(container), findings_(findings) {}

  void check(const std::vector<Words>& lists, Phase phase, Variables& variables) {
    for (const Words& arguments : lists) {
      const std::vector<ShellCommand> commands = read_arguments(arguments, variables).commands;
      for (size_t i = 0; i < commands.size(); ++i) {
        check_secrets(commands[i]);
        if (commands[i].words.empty()) continue;
        if (runs_a_download(commands, i)) {
          findings_.add(phase == Phase::kBuild ? "unverified-download" : "remote-script",
                        commands[i].words[0].line, "runs a script straight from the network");
        }
        if (phase == Phase::kBuild) check_build_step(commands[i]);
        if (phase == Phase::kRun) check_agent(commands[i]);
        if (phase == Phase::kServer) check_server(commands[i]);
        if (phase == Phase::kHost) check_host_command(commands[i]);
      }
    }
  }

  // These findings are only for an agent's container. They would be noise for a database or a web
  // server.
  void check_surroundings_of_agent() {
    for (const Word& image : container_.images)
      is_agent_ = is_agent_ || has_any_of(image.text, kAgentImages);
    if (!is_agent_) return;
    if (container_.network == Container::Network::kOpen && !said_network_is_open_)
      findings_.add("open-network", container_.line, "runs an agent with no limit on its network");
    for (const Word& file : container_.variable_files)
      findings_.add("env-file", file.line, "hands an agent all of {}", file.text);
  }

 private:
  void check_secrets(const ShellCommand& command) {
    for (const Word& word : command.assignments) check_pair(word, '=');
    const Words& words = command.words;
    // In these programs -e takes a variable's name, and the container's variables have been checked
    // already.
    if (is_one_of(command.program(), "docker podman nerdctl")) return;
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string& before = words[i == 0 ? 0 : i - 1].text;
      const bool is_value =
          before.starts_with("--") && !has_text(before, "=") && !words[i].text.starts_with('-');
      if (is_value && is_secret_name(before)) {
        check_variable({before, words[i].text, words[i].line}, findings_);
      } else {
        check_pair(words[i], is_one_of(before, "-H --header") ? ':' : '=');
      }
    }
  }

  void check_pair(const Word& word, char separator) {
    const Halves pair = cut(word.text, separator);
    const bool is_named = pair.found && !pair.after.empty() && !pair.after.starts_with('=') &&
                          pair.before.find_first_of(" /?:\n") == std::string_view::npos;
    check_variable({std::string(is_named ? pair.before : ""),
                    std::string(is_named ? pair.after : word.text), word.line},
                   findings_);
  }

  void check_build_step(const ShellCommand& command) {
    std::string joined;
    for (const Word& word : command.words) joined += replace_all(word.text, " ", "");
    if (has_text(joined, "NOPASSWD:ALL")) {
      findings_.add("can-become-root", command.words[0].line,
                    "gives a user sudo for everything, with no password");
    }
  }

  void check_agent(const ShellCommand& command) {
    if (command.program() == "redoubt") return;
    is_agent_ = is_agent_ || is_one_of(command.program(), kAgents);
    for (const Word& word : command.words) {
      const std::string_view option = std::string_view(word.text).substr(word.text.rfind('=') + 1);
      if (!is_one_of(option, kSwitchesForNotAsking)) continue;
      is_agent_ = true;
      // With no network, turning approvals off is what a sandbox is for.
      if (container_.network == Container::Network::kClosed) continue;
      said_network_is_open_ = container_.network == Container::Network::kOpen;
      if (said_network_is_open_) {
        findings_.add("approvals-off", word.line, "runs an agent with {} on an open network",
                      option);
      } else {
        findings_.add("unattended-agent", word.line, "runs an agent with {}", option);
      }
    }
  }

  void check_server(const ShellCommand& command) {
    const Word* package = fetched_package(command);
    if (package != nullptr && !is_pinned(package->text))
      findings_.add("unpinned-package", package->line, "runs {} on the host, with no exact version",
                    package->text);
    const auto shell = std::ranges::find_if(command.words, [](const Word& word) {
      return has_any_of(replace_all(lower_case(word.text), "_", "-"), kShellServers);
    });
    if (shell != command.words.end())
      findings_.add("shell-tool", shell->line, "gives the model a shell on the host");
    if (package == nullptr || !package->text.starts_with("mcp-remote")) return;
    for (const Word& word : command.words) check_server_url(word, findings_);
  }

  void check_host_command(const ShellCommand& command) {
    const Word& run =
        command.words[is_shell(command.program()) && command.words.size() > 1 ? 1 : 0];
    const bool is_in_project =
        run.text.starts_with("${localWorkspaceFolder}") ||
        (run.text.find_first_of("/~$") != 0 && has_any_of(run.text, "/ .sh"));
    if (is_in_project || is_one_of(command.program(), "make npm yarn pnpm"))
      findings_.add("host-command", run.line, "runs {} from the project on the host", run.text);
  }

  const Container& container_;
  Findings& findings_;
  bool is_agent_ = false;
  bool said_network_is_open_ = false;
};

}  // namespace

void check_commands(const Container& container, Variables& variables, Findings& findings) {
  CommandChecker checker(container, findings);
  checker.check(container.build_commands, Phase::kBuild, variables);
  checker.check(container.commands, Phase::kRun, variables);
  checker.check(container.server_commands, Phase::kServer, variables);
  checker.check(container.host_commands, Phase::kHost, variables);
  checker.check_surroundings_of_agent();
}

}  // namespace redoubt::scan
