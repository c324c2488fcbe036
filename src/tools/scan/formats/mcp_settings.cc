#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

// The settings of MCP clients, which all list their servers in nearly the same way.
namespace redoubt::scan {
namespace {

Words command_of(const JsonValue& server) {
  const JsonValue& command = server["command"];
  const bool is_nested = command.is_object();
  Words arguments = words_of(is_nested ? command["path"] : command);
  const Words more = words_of((is_nested ? command : server)["args"]);
  if (more.empty() && arguments.size() == 1) return in_shell(arguments[0]);
  append(arguments, more);
  return arguments;
}

// The directories that a file server is given are as good as mounted.
void read_served_directories(const Words& words, Container& container) {
  bool serves_files = false;
  for (const Word& word : words) {
    const bool is_project = word.text.starts_with('.') || has_text(word.text, "workspace");
    if (serves_files && !is_project) container.mounts.push_back({word.text, "", word.line});
    serves_files =
        serves_files || has_any_of(word.text, "server-filesystem filesystem-server filesystem-mcp");
  }
}

void read_command(const Words& arguments, Container& container, Variables& variables) {
  bool is_contained = false;
  for (const ShellCommand& command : read_arguments(arguments, variables).commands) {
    if (read_docker_run(command, container) || command.program() == "redoubt") {
      is_contained = true;
    } else {
      read_served_directories(command.words, container);
    }
  }
  (is_contained ? container.commands : container.server_commands).push_back(arguments);
}

void read_server(const JsonValue& written, Reading& reading) {
  const JsonValue server = expanded(written, reading.variables);
  Container& container = reading.add(
      "MCP server", server.key().empty() ? server["name"].scalar() : server.key(), server.line());
  container.should_have_no_keys = false;
  apply_members(server,
                {{"env", "env"},
                 {"environment", "env"},
                 {"headers", "env"},
                 {"http_headers", "env"},
                 {"settings", "env"},
                 {"oauth", "env"},
                 {"auth", "env"}},
                container);
  apply_members(server["command"], {{"env", "env"}}, container);
  for (const JsonValue& member : server.items()) {
    if (member.is_scalar() && member.key() != "command")
      container.variables.push_back({member.key(), member.scalar(), member.line()});
  }
  // A server that is switched off does nothing, but its keys are still in the file.
  if (is_true(server["disabled"].scalar()) || server["enabled"].scalar() == "false") {
    for (const Word& word : command_of(server))
      container.variables.push_back({"", word.text, word.line});
    return;
  }
  read_command(command_of(server), container, reading.variables);
  for (const char* key : {"url", "serverUrl", "httpUrl"})
    append(container.server_urls, words_of(server[key]));
  for (const char* key : {"autoApprove", "alwaysAllow", "trust"}) {
    for (const Word& tool : words_of(server[key]))
      container.approved_tools.push_back({is_true(tool.text) ? "*" : tool.text, tool.line});
  }
}

bool is_server_list(const JsonValue& node, bool is_named_so) {
  if (is_one_of(node.key(), "mcpServers mcp_servers context_servers") ||
      node.key().ends_with(".mcpServers"))
    return true;
  if (!node.is_object() || !is_one_of(node.key(), "servers mcp mcp.servers")) return false;
  for (const JsonValue& server : node.items()) {
    if (server["command"].exists() || is_one_of(server["type"].scalar(), "stdio sse http remote") ||
        (is_named_so && server["url"].exists()))
      return true;
  }
  return false;
}

bool read_servers(const JsonValue& node, bool is_named_so, Reading& reading) {
  if (is_server_list(node, is_named_so)) {
    for (const JsonValue& server : node.items()) read_server(server, reading);
    return true;
  }
  bool found = false;
  for (const JsonValue& item : node.items())
    found = read_servers(item, is_named_so, reading) || found;
  return found;
}

// The client's own switches for asking before a tool runs.
bool read_approvals(const JsonValue& root, Reading& reading) {
  Container client{.kind = "the client", .line = root.line(), .network = Container::Network::kOpen};
  const auto off_if = [&](const JsonValue& setting, std::string_view value) {
    if (setting.scalar() == value) client.approvals_off.push_back({setting.key(), setting.line()});
  };
  off_if(root["permissions"]["defaultMode"], "bypassPermissions");
  off_if(root["enableAllProjectMcpServers"], "true");
  off_if(root["chat.tools.autoApprove"], "true");
  off_if(root["chat.tools.global.autoApprove"], "true");
  off_if(root["sandbox_mode"], "danger-full-access");
  for (const Word& tool : words_of(root["permissions"]["allow"])) {
    if (is_one_of(tool.text, "Bash Bash(*) Bash(:*) *")) client.approved_tools.push_back(tool);
  }
  const bool found = !client.approvals_off.empty() || root["permissions"]["allow"].exists();
  if (found) reading.containers.push_back(std::move(client));
  return found;
}

}  // namespace

bool read_mcp_settings(const JsonValue& root, bool is_named_so, Reading& reading) {
  const bool has_servers = read_servers(root, is_named_so, reading);
  // A plugin's file has the servers at the top.
  if (!has_servers && is_named_so) {
    for (const JsonValue& server : root.items()) {
      if (server["command"].exists() || server["url"].exists()) read_server(server, reading);
    }
  }
  return read_approvals(root, reading) || has_servers;
}

}  // namespace redoubt::scan
