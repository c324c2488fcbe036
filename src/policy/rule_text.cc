#include "policy/rule_text.h"

#include <algorithm>

#include "base/json.h"
#include "base/unicode.h"
#include "policy/catalogue/catalogue.h"
#include "policy/values.h"

namespace redoubt::policy {
namespace {

constexpr size_t kLineWidth = 88;

}  // namespace

bool has_wildcard(const Strings& texts) {
  return std::ranges::any_of(texts, [](const std::string& text) { return has_text(text, "*"); });
}

std::string toml_string(std::string_view text) {
  std::string quoted;
  const std::string json = json_string(text);
  for (std::string_view rest = json; !rest.empty();) {
    const CodePoint point = next_code_point(rest);
    if (is_deceptive(point.value)) {
      const uint32_t value = point.value;
      const std::string bytes = {0, static_cast<char>(value >> 16), static_cast<char>(value >> 8),
                                 static_cast<char>(value)};
      quoted += "\\U" + to_hex(bytes);
    } else {
      quoted += rest.substr(0, point.length);
    }
    rest.remove_prefix(point.length);
  }
  return quoted;
}

std::string toml_list(const Strings& texts) {
  Strings quoted;
  for (const std::string& text : texts) quoted.push_back(toml_string(text));
  const std::string line = concat("[", join(quoted, ", "), "]");
  return line.size() <= kLineWidth ? line : concat("[\n  ", join(quoted, ",\n  "), ",\n]");
}

std::string rule_toml(const NetworkRule& rule, std::string_view table) {
  Strings ports;
  for (const uint16_t port : rule.ports) ports.push_back(std::to_string(port));
  std::string text = concat("[[", table, "]]\nhost = ", toml_string(rule.host.str()), "\nports = [",
                            join(ports, ", "), "]\n");
  if (!rule.methods.empty()) text += concat("methods = ", toml_list(rule.methods), "\n");
  if (!rule.paths.empty()) text += concat("paths = ", toml_list(rule.paths), "\n");
  if (!rule.refs.empty()) text += concat("refs = ", toml_list(rule.refs), "\n");
  if (!rule.operations.empty()) text += concat("operations = ", toml_list(rule.operations), "\n");
  for (const auto& [key, setting] : kRuleGuards) {
    if (const auto action = rule.*setting)
      text += concat(key, " = \"", action_name(*action), "\"\n");
  }
  if (!rule.allows_websocket) text += "websocket = false\n";
  if (!rule.is_exclusive) text += "exclusive = false\n";
  return rule.inspect ? text : text + "inspect = false\n";
}

std::string tool_toml(const ToolRule& rule, std::string_view table) {
  const std::string server =
      rule.server.empty() ? "" : concat("server = ", toml_string(rule.server), "\n");
  return concat("[[", table, "]]\n", server, "name = ", toml_string(rule.name), "\naction = \"",
                action_name(rule.action), "\"\n");
}

NetworkRule rule_for_host(const net::HostName& host, uint16_t port) {
  return {.host = HostPattern(host), .ports = {port}};
}

std::optional<NetworkRule> narrowest_rule(const HttpRequest& request, const std::string& method) {
  NetworkRule rule = rule_for_host(request.host, request.port);
  rule.methods = {method};
  rule.paths = {request.target.path()};
  std::optional<Strings> operations = named_operations(request, method);
  const auto is_name = [](const std::string& name) { return parse_operation(name) == name; };
  if (has_wildcard(rule.paths) || !operations || !std::ranges::all_of(*operations, is_name))
    return std::nullopt;
  rule.operations = std::move(*operations);
  return rule;
}

Endpoint server_of(const HttpRequest& request) {
  return {request.host.str(), request.port};
}

std::string host_and_port(const Endpoint& server) {
  return server.port == 80 || server.port == 443 ? server.host : server.str();
}

Remedy narrowest_remedy(Remedy::Kind flag, const HttpRequest& request, const std::string& method) {
  const std::optional<NetworkRule> rule = narrowest_rule(request, method);
  if (!rule)
    return {.text = "an approval or a wider rule, since no rule can name just this request"};
  // In a flag, a bare "/" stands for the whole host.
  const bool is_bare = rule->paths[0] == "/" && rule->operations.empty();
  Strings words = {method,
                   concat(host_and_port(server_of(request)), is_bare ? "/." : rule->paths[0])};
  words.insert(words.end(), rule->operations.begin(), rule->operations.end());
  return {flag, shell_word(join(words, " "))};
}

}  // namespace redoubt::policy
