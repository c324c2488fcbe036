#include "policy/describe.h"

#include "base/json.h"
#include "base/unicode.h"
#include "base/units.h"
#include "policy/kept_paths.h"
#include "policy/public_hosts.h"
#include "policy/token_count.h"

namespace redoubt::policy {
namespace {

Strings port_numbers(const NetworkRule& rule) {
  Strings ports;
  for (const uint16_t port : rule.ports) ports.push_back(std::to_string(port));
  return ports;
}

Strings host_names(const SecretGrant& secret) {
  Strings hosts;
  for (const HostPattern& host : secret.hosts) hosts.push_back(host.str());
  return hosts;
}

// The guard settings, such as `irreversible`, that a rule sets explicitly.
std::vector<std::pair<std::string_view, std::string_view>> written_guards(const NetworkRule& rule) {
  std::vector<std::pair<std::string_view, std::string_view>> written;
  for (const auto& [key, setting] : kRuleGuards) {
    if (const auto action = rule.*setting) written.emplace_back(key, action_name(*action));
  }
  return written;
}

std::string rule_json(const NetworkRule& rule) {
  JsonObject json;
  json.text("host", rule.host.str()).raw("ports", json_array(port_numbers(rule)));
  if (!rule.methods.empty()) json.texts("methods", rule.methods);
  if (!rule.paths.empty()) json.texts("paths", rule.paths);
  if (!rule.refs.empty()) json.texts("refs", rule.refs);
  if (!rule.operations.empty()) json.texts("operations", rule.operations);
  json.text("action", action_name(rule.action));
  for (const auto& [key, action] : written_guards(rule)) json.text(key, action);
  if (rule.max_upload) json.number("max_upload", static_cast<int64_t>(*rule.max_upload));
  if (!rule.is_exclusive) json.flag("exclusive", false);
  if (!rule.allows_websocket) json.flag("websocket", false);
  return json.flag("inspect", rule.inspect).text("origin", rule.origin).str();
}

std::string_view unlisted_word(const Policy& policy) {
  if (reads_unlisted(policy) && !(policy.is_ceiling() && policy.unlisted)) return "read";
  return action_name(policy.unlisted.value_or(policy.is_ceiling() ? Action::kDeny : Action::kAsk));
}

std::string network_json(const Policy& policy) {
  JsonObject routes;
  for (const auto& [from, to] : policy.routes) routes.text(from.str(), to.str());
  Strings rules;
  for (const NetworkRule& rule : policy.rules) rules.push_back(rule_json(rule));
  JsonObject json;
  json.text("unlisted", unlisted_word(policy));
  if (reads_unlisted(policy))
    json.number("read_budget", static_cast<int64_t>(read_budget_of(policy)));
  if (policy.allows_any_host) json.flag("allow_any_host", true);
  if (policy.proxy_resolves_unlisted == true) json.flag("proxy_resolves_unlisted", true);
  if (policy.upstream_proxy) json.text("upstream_proxy", policy.upstream_proxy->endpoint.str());
  if (policy.proxy_resolves) json.flag("proxy_resolves", *policy.proxy_resolves);
  if (policy.address_pool) json.text("address_pool", policy.address_pool->str());
  Strings published;
  for (const PublishedPort& port : policy.published)
    published.push_back(concat(port.on_host, ":", port.inside));
  if (!published.empty()) json.texts("publish", published);
  Strings endpoints;
  for (const ServiceEndpoint& endpoint : policy.endpoints) {
    if (endpoint.is_usual()) continue;
    JsonObject one;
    one.text("profile", endpoint.profile).text("url", endpoint.url);
    if (endpoint.is_registry) one.flag("registry", true);
    endpoints.push_back(one.text("named_by", endpoint.named_by).str());
  }
  if (!endpoints.empty()) json.raw("endpoints", json_array(endpoints));
  json.texts("ca_files", policy.ca_files).raw("routes", routes.str());
  return json.raw("rules", json_array(rules)).str();
}

std::string filesystem_json(const Policy& policy) {
  JsonObject keep;
  for (const auto& [key, kind] : kKeptKinds) keep.texts(key, kept_patterns(policy.keep, kind));
  JsonObject json;
  json.texts("read", policy.read).texts("copy", policy.copy_to_home);
  return json.raw("keep", keep.str()).str();
}

std::string describe_rule(const NetworkRule& rule) {
  std::string line = concat(action_name(rule.action), " ");
  if (!rule.inspect) line += "an uninspected tunnel to ";
  if (!rule.methods.empty()) line += join(rule.methods, ",") + " ";
  line += concat(rule.host.str(), ":", join(port_numbers(rule), ","));
  if (!rule.paths.empty()) line += " " + join(rule.paths, " ");
  if (allows_every_host(rule)) line += " (ANY PUBLIC HOST)";
  if (!rule.operations.empty()) line += concat(" (only ", join(rule.operations, " "), ")");
  if (!rule.refs.empty()) line += concat(" (git pushes to ", join(rule.refs, " "), ")");
  if (!rule.allows_websocket) line += " (no WebSocket)";
  for (const auto& [key, action] : written_guards(rule))
    line += concat(" (", key, ": ", action, ")");
  return line;
}

}  // namespace

std::string policy_json(const Policy& policy) {
  Strings set_names;
  for (const auto& [name, value] : policy.set_variables) set_names.push_back(name);
  Strings secrets;
  for (const SecretGrant& secret : policy.secrets) {
    secrets.push_back(JsonObject()
                          .text("env", secret.variable)
                          .texts("hosts", host_names(secret))
                          .flag("allow_foreign", secret.allows_foreign)
                          .str());
  }
  Strings tools;
  for (const ToolRule& rule : policy.tools) {
    JsonObject tool;
    tool.text("name", rule.name).text("server", rule.server.empty() ? "*" : rule.server);
    tools.push_back(
        tool.text("action", action_name(rule.action)).text("origin", rule.origin).str());
  }
  JsonObject json;
  if (policy.is_ceiling()) json.text("file", policy.ceiling_file);
  if (policy.collector) json.text("collector", policy.collector->place);
  if (policy.ceiling) json.raw("ceiling", policy_json(*policy.ceiling));
  if (policy.narrowed_to) json.raw("narrowed_to", policy_json(*policy.narrowed_to));
  Strings terminal;
  for (const auto& [key, setting] : kTerminalKeys) {
    if (policy.terminal.*setting == true) terminal.emplace_back(key);
  }
  if (!terminal.empty()) json.texts("terminal", terminal);
  JsonObject workspace;
  workspace.texts("hide", policy.hide).texts("show", policy.show);
  if (policy.is_live == true) workspace.flag("live", true);
  return json.texts("profiles", policy.profiles)
      .raw("workspace", workspace.str())
      .raw("filesystem", filesystem_json(policy))
      .raw("env", JsonObject()
                      .texts("pass", policy.passed_variables)
                      .texts("set", set_names)
                      .texts("plain", policy.plain_variables)
                      .str())
      .raw("network", network_json(policy))
      .raw("secrets", json_array(secrets))
      .raw("tools", json_array(tools))
      .str();
}

Strings describe_grants(const Policy& policy, VariableValues values_are) {
  Strings lines;
  const auto add_each = [&](std::string_view words, const Strings& values) {
    for (const std::string& value : values) lines.push_back(concat(words, value));
  };
  add_each("use the profile ", policy.profiles);
  add_each("show the credential files ", policy.show);
  add_each("hide ", policy.hide);
  add_each("let the sandbox read ", policy.read);
  add_each("copy into the sandbox ~/", policy.copy_to_home);
  for (const auto& [path, text] : policy.home_files)
    lines.push_back("write in the sandbox ~/" + path);
  for (const auto& [key, kind] : kKeptKinds)
    add_each(concat("keep from run to run, as ", key, ", ~/"), kept_patterns(policy.keep, kind));
  add_each("pass in your $", policy.passed_variables);
  add_each("let the sandbox READ, though it looks like a credential, $", policy.plain_variables);
  for (const auto& [name, value] : policy.set_variables) {
    lines.push_back(
        concat("set ", name, values_are == VariableValues::kShown ? "=" + shell_word(value) : ""));
  }
  if (policy.upstream_proxy)
    lines.push_back("send traffic through " + policy.upstream_proxy->endpoint.str());
  if (policy.proxy_resolves == true) lines.emplace_back("let the proxy resolve names, unchecked");
  if (policy.proxy_resolves_unlisted == true)
    lines.emplace_back("let the proxy resolve the names of unlisted hosts too, unchecked");
  if (reads_unlisted(policy)) {
    lines.push_back("read any public site, and leak up to " + format_bytes(read_budget_of(policy)));
  } else if (policy.read_budget) {
    lines.push_back("set the read budget to " + format_bytes(*policy.read_budget));
  }
  if (policy.address_pool) lines.push_back("give names addresses in " + policy.address_pool->str());
  const TerminalPolicy& terminal = policy.terminal;
  if (terminal.images == true) lines.emplace_back("bring in the images that you drag or paste");
  if (terminal.notifications == true) lines.emplace_back("let the sandbox notify you");
  if (terminal.clipboard_write == true) lines.emplace_back("let the sandbox WRITE your clipboard");
  add_each("trust servers certified by ", policy.ca_files);
  for (const auto& [from, to] : policy.routes) {
    lines.push_back(concat("route ", from.str(), " to ", to.str()));
  }
  for (const NetworkRule& rule : policy.rules) lines.push_back(describe_rule(rule));
  for (const SecretGrant& secret : policy.secrets) {
    constexpr std::string_view kSources[] = {"your $", "the file ",
                                             "what this prints ON THE HOST: "};
    lines.push_back(concat("send to ", join(host_names(secret), ", "), ", as ", secret.variable,
                           ", ", kSources[static_cast<size_t>(secret.source.kind)],
                           command_line(secret.source.words)));
    if (!secret.header.empty()) lines.push_back("  also in the header " + secret.header);
    if (!secret.query.empty()) lines.push_back("  also in the query parameter " + secret.query);
    if (secret.allows_foreign) lines.emplace_back("  and let other people's credentials through");
  }
  for (const ToolRule& rule : policy.tools) {
    lines.push_back(concat(action_name(rule.action), " the tool ", rule.name,
                           rule.server.empty() ? "" : " of ", rule.server));
  }
  if (!policy.approval_command.empty()) {
    lines.push_back("for approvals, run ON THE HOST: " + command_line(policy.approval_command));
  }
  const Limits& limits = policy.limits;
  if (limits.memory_bytes || limits.pids || limits.millicpus || limits.disk_bytes ||
      limits.journal_bytes || limits.timeout_ms) {
    lines.emplace_back("set limits, in place of your own");
  }
  if (limits.tokens) {
    lines.push_back(concat("let a run use ", format_token_count(*limits.tokens),
                           " model tokens, in place of your own cap"));
  }
  return lines;
}

}  // namespace redoubt::policy
