#include "policy/policy_file.h"

#include <algorithm>
#include <functional>

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/units.h"
#include "policy/collector_table.h"
#include "policy/kept_paths.h"
#include "policy/profiles.h"
#include "policy/proxy.h"
#include "policy/read_budget.h"
#include "policy/secret_table.h"
#include "policy/toml_document.h"
#include "policy/toml_values.h"

namespace redoubt::policy {
namespace {

Result<std::string> parse_relative_pattern(std::string_view text) {
  if (text.starts_with("./")) text.remove_prefix(1);
  if (trim(text).empty() || text.starts_with("~") || contains(split(text, '/'), "..")) {
    return fail(concat("'", text, "' is not a pattern within the project"),
                "write it as .gitignore would, such as secrets/** or *.pem");
  }
  return std::string(text);
}

Result<std::string> parse_home_path(std::string_view text) {
  const std::string path = expand_path("/", "/~", text);
  if (!text.starts_with("~/") || !path.starts_with("/~/")) {
    return fail(concat("'", text, "' is not within the home directory"), "begin it with ~/");
  }
  return path.substr(3);
}

Result<WorkspaceMode> parse_mode(std::string_view text) {
  if (equal_ignoring_case(text, "overlay")) return WorkspaceMode::kOverlay;
  if (equal_ignoring_case(text, "copy")) return WorkspaceMode::kCopy;
  if (equal_ignoring_case(text, "live")) return WorkspaceMode::kLive;
  return fail(concat("'", text, "' is not a workspace mode"),
              suggest(text, {"overlay", "copy", "live"}));
}

Result<std::string> parse_backend(std::string_view text) {
  const Strings names = {"container", "microvm"};
  std::string name = lower_case(trim(text));
  if (contains(names, name)) return name;
  return fail(concat("'", text, "' is not a back end"), suggest(text, names));
}

Result<std::string> parse_name_pattern(std::string_view text) {
  if (trim(text).empty()) return fail("a name is empty", "write a name, or \"*\" for all");
  return std::string(trim(text));
}

Result<std::string> parse_token_name(std::string_view text) {
  if (trim(text).empty() || has_text(text, "*") || text.starts_with("rdbt_"))
    return fail("this is not a token's name", "write the NAME of redoubt serve --token NAME");
  return std::string(trim(text));
}

// A remote server is identified by its host alone, so a pasted URL would otherwise match nothing.
Result<std::string> parse_server_pattern(std::string_view text) {
  if (!has_text(text, "://")) return parse_name_pattern(text);
  return TRY(parse_rule_target(text)).host.str();
}

Result<uint64_t> parse_read_budget(std::string_view text) {
  const uint64_t bytes = trim(text) == "0" ? 0 : TRY(parse_bytes(text));
  if (bytes <= kMaxReadBudget) return bytes;
  return fail(concat("'", text, "' is more than the largest read budget"),
              concat("write at most ", format_bytes(kMaxReadBudget), ", or allow 'GET *'"));
}

class PolicyReader {
 public:
  PolicyReader(const PathContext& paths, std::string ceiling_file)
      : paths_(paths),
        resolve_([&paths](std::string_view path) { return paths.resolve(path); }),
        policy_{.ceiling_file = std::move(ceiling_file)} {}

  Result<Policy> read_document(const TomlView& document) {
    TRY(read_version(document));
    TRY(read_sections(document, {"version", "project"}));
    TRY(each(document, "project", &PolicyReader::read_project));
    return std::move(policy_);
  }

 private:
  using Section = Result<> (PolicyReader::*)(const TomlView&);

  Result<> read_sections(const TomlView& document, Strings keys) {
    keys.insert(keys.end(), {"profiles", "workspace", "filesystem", "env", "limits", "network",
                             "secret", "tool", "approvals", "terminal", "isolation", "journal"});
    TRY(document.expect_table(keys));
    TRY(refuse_misplaced(document, {"env", "secret", "project"}, {"isolation", "journal"}));
    if (const auto table = document.find("journal"))
      policy_.collector = TRY(read_collector_table(*table, paths_));
    TRY(each(document, "isolation", &PolicyReader::read_isolation));
    TRY(read_list<std::string>(document, "profiles", parse_profile_name, policy_.profiles));
    TRY(each(document, "workspace", &PolicyReader::read_workspace));
    TRY(each(document, "filesystem", &PolicyReader::read_filesystem));
    TRY(each(document, "env", &PolicyReader::read_environment));
    TRY(each(document, "limits", &PolicyReader::read_limits));
    TRY(each(document, "terminal", &PolicyReader::read_terminal));
    TRY(each(document, "network", &PolicyReader::read_network));
    TRY(each(document, "secret", &PolicyReader::read_secret));
    TRY(each(document, "tool", &PolicyReader::read_tool));
    return each(document, "approvals", &PolicyReader::read_approvals);
  }

  // Some keys only grant, and so mean nothing in a ceiling. Others mean something only there.
  Result<> refuse_misplaced(const TomlView& table, const Strings& granting,
                            const Strings& capping) const {
    for (const std::string& key : policy_.is_ceiling() ? granting : capping) {
      const auto value = table.find(key);
      if (!value) continue;
      return policy_.is_ceiling()
                 ? value->error(concat("'", key, "' is a grant, and a ceiling grants nothing"),
                                "put it in a user's or a project's policy")
                 : value->error(concat("'", key, "' belongs in the administrator's ceiling"),
                                concat("move it to ", kCeilingPath, ", or remove it"));
    }
    return {};
  }

  Result<> read_project(const TomlView& table) {
    PolicyReader nested(paths_, "");
    TRY(nested.read_sections(table, {"path", "token", "has_workspace"}));
    if (TRY(is_for_this_sandbox(table))) merge(policy_, nested.policy_);
    return {};
  }

  Result<bool> is_for_this_sandbox(const TomlView& table) const {
    std::string token;
    std::optional<bool> has_workspace;
    TRY(read_key<std::string>(table, "token", parse_token_name, token));
    TRY(read_flag(table, "has_workspace", has_workspace));
    if (paths_.is_projects_file && (!token.empty() || has_workspace)) {
      return table.error("a project's own file cannot name a token, or ask for a workspace",
                         "move this table to your own policy");
    }
    const bool fits = (token.empty() || token == paths_.token) &&
                      has_workspace.value_or(paths_.has_workspace) == paths_.has_workspace;
    if (!token.empty() && !table.find("path")) return fits;
    const std::string path = TRY(read_value(TRY(table.require("path")), resolve_));
    return fits && (path == paths_.project || real_path(path).value_or(path) == paths_.project);
  }

  Result<> read_isolation(const TomlView& table) {
    TRY(table.expect_table({"backends", "allow_root"}));
    TRY(read_flag(table, "allow_root", policy_.allows_root));
    TRY(refuse_empty(table, {"backends"}));
    return read_list<std::string>(table, "backends", parse_backend, policy_.backends);
  }

  Result<> each(const TomlView& table, std::string_view key, Section section) {
    const auto value = table.find(key);
    if (!value) return {};
    const bool repeats = key == "rule" || key == "secret" || key == "tool" || key == "project";
    if (!repeats) return (this->*section)(*value);
    for (const TomlView& element : value->elements()) TRY((this->*section)(element));
    return {};
  }

  static Result<> read_version(const TomlView& document) {
    const auto version = document.find("version");
    if (!version) return {};
    const uint64_t number = parse_unsigned(TRY(version->text_or_number())).value_or(0);
    if (number == 0 || number > INT32_MAX) {
      return version->error("this is not a version", concat("write version = ", kPolicyVersion));
    }
    return located(check_format_version(static_cast<int64_t>(number), kPolicyVersion, "the policy"),
                   version->place());
  }

  Result<> read_workspace(const TomlView& table) {
    TRY(table.expect_table({"hide", "show", "mode", "auto_sync", "allow_live"}));
    TRY(refuse_misplaced(table, {"mode", "auto_sync"}, {"allow_live"}));
    TRY(read_flag(table, "auto_sync", policy_.auto_sync));
    TRY(read_flag(table, "allow_live", policy_.is_live));
    TRY(read_list<std::string>(table, "hide", parse_relative_pattern, policy_.hide));
    TRY(read_list<std::string>(table, "show", parse_relative_pattern, policy_.show));
    TRY(read_key<WorkspaceMode>(table, "mode", parse_mode, policy_.workspace_mode));
    if (policy_.workspace_mode) policy_.is_live = policy_.workspace_mode == WorkspaceMode::kLive;
    if (policy_.is_live == true) policy_.workspace_mode.reset();
    return {};
  }

  Result<> read_filesystem(const TomlView& table) {
    TRY(table.expect_table({"read", "copy", "files", "keep"}));
    if (const auto keep = table.find("keep")) {
      policy_.keep = TRY(read_kept_paths(*keep));
      policy_.lists_keep = true;
    }
    TRY(refuse_misplaced(table, {"files"}, {}));
    TRY(each(table, "files", &PolicyReader::read_home_files));
    TRY(read_list<std::string>(table, "copy", parse_home_path, policy_.copy_to_home));
    return read_list(table, "read", resolve_, policy_.read);
  }

  Result<> read_home_files(const TomlView& table) {
    for (const TomlView& entry : TRY(table.members())) {
      const std::string path = TRY(located(parse_home_path(entry.key()), entry.place()));
      const std::string text = TRY(entry.text());
      if (path.ends_with(".json") &&
          JsonValue::parse(text).value_or(JsonValue()).type() != JsonValue::Type::kObject) {
        return entry.error(entry.key() + " is not a JSON object",
                           "write it as '{ \"key\": \"value\" }'");
      }
      if (path.ends_with(".toml")) TRY(located(parse_toml(text, entry.key()), entry.place()));
      policy_.home_files[path] = text;
    }
    return {};
  }

  Result<> read_environment(const TomlView& table) {
    TRY(table.expect_table({"pass", "set", "plain"}));
    TRY(read_list<std::string>(table, "plain", parse_variable_name, policy_.plain_variables));
    TRY(read_list<std::string>(table, "pass", parse_variable_name, policy_.passed_variables));
    const auto set = table.find("set");
    if (!set) return {};
    for (const TomlView& entry : TRY(set->members())) {
      const std::string name = TRY(located(parse_variable_name(entry.key()), entry.place()));
      if (contains(policy_.passed_variables, name)) {
        return entry.error(name + " is both passed and set", "keep one of the two");
      }
      policy_.set_variables[name] = TRY(entry.text());
    }
    return {};
  }

  Result<> read_limits(const TomlView& table) {
    TRY(table.expect_table({"memory", "pids", "cpus", "disk", "journal", "timeout", "tokens"}));
    for (const TomlView& entry : TRY(table.members())) {
      TRY(located(set_limit(policy_.limits, entry.key(), TRY(entry.text_or_number())),
                  entry.place()));
    }
    return {};
  }

  Result<> read_network(const TomlView& table) {
    TRY(table.expect_table({"unlisted", "upstream_proxy", "proxy_resolves", "address_pool",
                            "ca_files", "routes", "rule", "read_budget", "allow_any_host",
                            "proxy_resolves_unlisted"}));
    TRY(refuse_misplaced(table, {"address_pool"}, {"allow_any_host"}));
    TRY(read_budget(table));
    TRY(read_unlisted(table));
    TRY(read_flag(table, "allow_any_host", policy_.allows_any_host));
    TRY(read_flag(table, "proxy_resolves_unlisted", policy_.proxy_resolves_unlisted));
    TRY(read_key<Proxy>(table, "upstream_proxy", parse_proxy, policy_.upstream_proxy));
    TRY(read_flag(table, "proxy_resolves", policy_.proxy_resolves));
    TRY(read_key<net::AddressPool>(table, "address_pool", net::AddressPool::parse,
                                   policy_.address_pool));
    TRY(read_list(table, "ca_files", resolve_, policy_.ca_files));
    TRY(each(table, "routes", &PolicyReader::read_routes));
    return each(table, "rule", &PolicyReader::read_rule);
  }

  // A ceiling that states a budget thereby allows reading.
  Result<> read_budget(const TomlView& table) {
    const auto value = table.find("read_budget");
    if (!value) return {};
    policy_.read_budget = TRY(read_value<uint64_t>(*value, parse_read_budget));
    if (policy_.is_ceiling()) policy_.reading_origin = value->place();
    return {};
  }

  Result<> read_unlisted(const TomlView& table) {
    const auto value = table.find("unlisted");
    if (!value) return {};
    const std::string word = lower_case(trim(TRY(value->text())));
    if (word == "read") {
      policy_.reading_origin = value->place();
      return {};
    }
    const Result<Action> action = parse_action(word);
    if (!action) {
      return value->error(concat("'", word, "' is not an action for unlisted hosts"),
                          suggest(word, {"ask", "read", "deny"}));
    }
    policy_.unlisted = *action;
    policy_.unlisted_origin = value->place();
    if (policy_.unlisted != Action::kAllow || policy_.is_ceiling()) return {};
    return value->error(
        "unlisted hosts cannot all be allowed",
        R"(write "ask", "read" or "deny", and add rules; one for any public host has host = "*")");
  }

  Result<> read_routes(const TomlView& table) {
    for (const TomlView& entry : TRY(table.members())) {
      const Endpoint from = TRY(located(parse_endpoint(entry.key()), entry.place()));
      TRY(located(net::HostName::parse(from.host), entry.place()));
      if (!policy_.routes.emplace(from, TRY(read_value<Endpoint>(entry, parse_endpoint))).second) {
        return entry.error(from.str() + " has two routes", "keep one of them");
      }
    }
    return {};
  }

  Result<> read_rule(const TomlView& table) {
    TRY(table.expect_table({"host", "ports", "methods", "paths", "refs", "operations", "action",
                            "irreversible", "provider_fetch", "new_credentials", "max_upload",
                            "inspect", "exclusive", "websocket"}));
    TRY(refuse_empty(table, {"ports", "methods", "paths", "refs", "operations"}));
    const TomlView host = TRY(table.require("host"));
    NetworkRule rule = TRY(read_value<NetworkRule>(host, parse_rule_target));
    if (!rule.paths.empty()) {
      return host.error(
          "'host' has a path in it",
          concat("write host = \"", rule.host.str(), "\" and paths = [\"", rule.paths[0], "\"]"));
    }
    const std::vector<uint16_t> implied = rule.ports;
    TRY(read_list<uint16_t>(table, "ports", net::parse_port, rule.ports));
    if (TRY(net::parse_url(trim(host.value().text()))).authority.port && rule.ports != implied) {
      return host.error("'host' has a port that 'ports' contradicts", "leave it out of 'host'");
    }
    TRY(read_list<std::string>(table, "methods", parse_method, rule.methods));
    TRY(read_list<std::string>(table, "paths", parse_path_pattern, rule.paths));
    TRY(read_key<Action>(table, "action", parse_action, rule.action));
    TRY(read_list<std::string>(table, "refs", parse_ref_pattern, rule.refs));
    if (!rule.refs.empty() && !rule.methods.empty() && !contains(rule.methods, "POST")) {
      return table.error("'refs' is for pushes, which are POSTs", "add POST to 'methods'");
    }
    TRY(read_list<std::string>(table, "operations", parse_operation, rule.operations));
    if (!rule.operations.empty() && rule.paths.empty()) {
      return table.error("'operations' needs 'paths'",
                         R"(add paths = ["/"] for AWS, or ["/graphql"])");
    }
    for (const auto& [key, setting] : kRuleGuards)
      TRY(read_key<Action>(table, key, parse_action, rule.*setting));
    TRY(read_key<uint64_t>(table, "max_upload", parse_bytes, rule.max_upload));
    TRY(read_flag(table, "inspect", rule.inspect));
    TRY(read_flag(table, "exclusive", rule.is_exclusive));
    TRY(read_flag(table, "websocket", rule.allows_websocket));
    if (!rule.allows_websocket && (rule.action != Action::kAllow || !rule.inspect)) {
      return table.error("'websocket = false' is for a rule that allows and inspects requests",
                         "leave it out");
    }
    if (rule.action != Action::kDeny) TRY(located(rule.host.check_grantable(), host.place()));
    rule.origin = table.place();
    policy_.rules.push_back(std::move(rule));
    return {};
  }

  Result<> read_secret(const TomlView& table) {
    SecretGrant secret = TRY(read_secret_table(table, paths_));
    for (const SecretGrant& other : policy_.secrets) {
      if (other.variable != secret.variable ||
          (!other.one_of.empty() && other.one_of == secret.one_of))
        continue;
      return table.error(
          secret.variable + " is defined twice",
          "list all its hosts in one place, or make the two alternatives with one_of");
    }
    policy_.secrets.push_back(std::move(secret));
    return {};
  }

  Result<> read_terminal(const TomlView& table) {
    TRY(table.expect_table({"images", "notifications", "clipboard_write"}));
    for (const auto& [key, setting] : kTerminalKeys)
      TRY(read_flag(table, key, policy_.terminal.*setting));
    return {};
  }

  Result<> read_tool(const TomlView& table) {
    TRY(table.expect_table({"name", "server", "action"}));
    ToolRule rule{.name = TRY(TRY(table.require("name")).text()), .origin = table.place()};
    TRY(read_key<std::string>(table, "server", parse_server_pattern, rule.server));
    TRY(read_key<Action>(table, "action", parse_action, rule.action));
    policy_.tools.push_back(std::move(rule));
    return {};
  }

  Result<> read_approvals(const TomlView& table) {
    TRY(table.expect_table({"timeout", "command", "max_scope"}));
    TRY(read_key<Scope>(table, "max_scope", parse_scope, policy_.max_scope));
    policy_.max_scope_origin = table.place();
    policy_.approval_command = TRY(read_command(table, paths_));
    return read_key<uint64_t>(table, "timeout", parse_milliseconds, policy_.approval_timeout_ms);
  }

  const PathContext& paths_;
  Parser<std::string> resolve_;
  Policy policy_;
};

}  // namespace

Result<Policy> parse_policy(std::string_view text, const std::string& name,
                            const PathContext& paths) {
  const JsonValue document = TRY(parse_toml(text, name));
  return PolicyReader(paths, "").read_document({document, name});
}

Result<Policy> parse_ceiling(std::string_view text, const std::string& name,
                             const PathContext& paths) {
  const JsonValue document = TRY(parse_toml(text, name));
  return PolicyReader(paths, name).read_document({document, name});
}

}  // namespace redoubt::policy
