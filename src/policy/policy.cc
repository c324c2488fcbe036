#include "policy/policy.h"

#include <algorithm>

#include "policy/public_hosts.h"

namespace redoubt::policy {
namespace {

template <typename T>
void add_new(std::vector<T>& to, const std::vector<T>& from) {
  for (const T& value : from) {
    if (!contains(to, value)) to.push_back(value);
  }
}

template <typename T>
void prefer(std::optional<T>& setting, const std::optional<T>& stronger) {
  if (stronger) setting = stronger;
}

// The stronger come first, and so win among alternatives.
std::vector<SecretGrant> merge_secrets(const std::vector<SecretGrant>& weaker,
                                       std::vector<SecretGrant> stronger) {
  std::vector<SecretGrant> kept;
  for (const SecretGrant& old : weaker) {
    bool is_replaced = false;
    for (SecretGrant& secret : stronger) {
      if (secret.variable != old.variable) continue;
      is_replaced = true;
      if (secret.one_of.empty()) secret.one_of = old.one_of;
      // A value from another source is another secret, and does not inherit the first one's hosts.
      if (secret.source != old.source) continue;
      add_new(secret.hosts, old.hosts);
      if (secret.header.empty()) secret.header = old.header;
      if (secret.query.empty()) secret.query = old.query;
    }
    if (!is_replaced) kept.push_back(old);
  }
  stronger.insert(stronger.end(), kept.begin(), kept.end());
  return stronger;
}

Result<> check_tunnel(const Policy& policy, const NetworkRule& tunnel) {
  const auto contradiction = [&](std::string_view other) {
    return fail(concat(tunnel.origin, ": the tunnel to ", tunnel.host.str(),
                       " is not inspected, so it would bypass ", other),
                "remove inspect = false, or give the two different hosts or ports");
  };
  for (const NetworkRule& rule : policy.rules) {
    const bool needs_reading = !rule.methods.empty() || !rule.paths.empty() || !rule.refs.empty() ||
                               rule.irreversible > Action::kAllow ||
                               rule.provider_fetch > Action::kAllow ||
                               rule.new_credentials > Action::kAllow;
    const auto shared = [&](uint16_t port) { return contains(rule.ports, port); };
    if (needs_reading && !allows_every_host(rule) && rule.host.overlaps(tunnel.host) &&
        std::ranges::any_of(tunnel.ports, shared)) {
      return contradiction("the rule at " + rule.origin);
    }
  }
  // Secrets are brokered only over HTTPS, so a tunnel to another port of the host, such as ssh, is
  // no conflict.
  for (const SecretGrant& secret : policy.secrets) {
    const auto overlaps = [&](const HostPattern& host) { return host.overlaps(tunnel.host); };
    if (contains(tunnel.ports, 443) && std::ranges::any_of(secret.hosts, overlaps)) {
      return contradiction(concat("the secret ", secret.variable, " at ", secret.origin));
    }
  }
  return {};
}

}  // namespace

std::string_view action_name(Action action) {
  if (action == Action::kAllow) return "allow";
  return action == Action::kAsk ? "ask" : "deny";
}

std::string_view action_phrase(Action action) {
  if (action == Action::kAllow) return "allowed by ";
  return action == Action::kAsk ? "needs approval, by " : "denied by ";
}

std::string_view scope_name(Scope scope) {
  constexpr std::string_view kNames[] = {"none", "once", "run", "always"};
  return kNames[static_cast<size_t>(scope)];
}

std::string Endpoint::str() const {
  return has_text(host, ":") ? concat("[", host, "]:", port) : concat(host, ":", port);
}

bool SecretGrant::is_for(const net::HostName& host) const {
  return std::ranges::any_of(hosts, [&](const HostPattern& own) { return own.matches(host); });
}

void merge(Policy& policy, const Policy& stronger) {
  for (const auto list :
       {&Policy::profiles, &Policy::hide, &Policy::show, &Policy::read, &Policy::copy_to_home,
        &Policy::passed_variables, &Policy::plain_variables, &Policy::ca_files}) {
    add_new(policy.*list, stronger.*list);
  }
  for (const auto limit :
       {&Limits::memory_bytes, &Limits::pids, &Limits::millicpus, &Limits::disk_bytes,
        &Limits::journal_bytes, &Limits::timeout_ms, &Limits::tokens}) {
    prefer(policy.limits.*limit, stronger.limits.*limit);
  }
  for (const auto& [key, setting] : kTerminalKeys)
    prefer(policy.terminal.*setting, stronger.terminal.*setting);
  prefer(policy.workspace_mode, stronger.workspace_mode);
  prefer(policy.is_live, stronger.is_live);
  prefer(policy.auto_sync, stronger.auto_sync);
  prefer(policy.upstream_proxy, stronger.upstream_proxy);
  prefer(policy.proxy_resolves, stronger.proxy_resolves);
  prefer(policy.proxy_resolves_unlisted, stronger.proxy_resolves_unlisted);
  prefer(policy.read_budget, stronger.read_budget);
  if (!stronger.reading_origin.empty()) policy.reading_origin = stronger.reading_origin;
  prefer(policy.address_pool, stronger.address_pool);
  prefer(policy.approval_timeout_ms, stronger.approval_timeout_ms);
  if (policy.unlisted != Action::kDeny && stronger.unlisted) {
    policy.unlisted = stronger.unlisted;
    policy.unlisted_origin = stronger.unlisted_origin;
  }
  if (stronger.max_scope < policy.max_scope) {
    policy.max_scope = stronger.max_scope;
    policy.max_scope_origin = stronger.max_scope_origin;
  }
  if (!stronger.approval_command.empty()) policy.approval_command = stronger.approval_command;

  for (const std::string& name : stronger.passed_variables) policy.set_variables.erase(name);
  for (const auto& [name, value] : stronger.set_variables) policy.set_variables[name] = value;
  for (const auto& [from, to] : stronger.routes) policy.routes[from] = to;
  for (const auto& [path, text] : stronger.home_files) policy.home_files[path] = text;
  for (const auto& [path, text] : stronger.etc_files) policy.etc_files[path] = text;
  policy.endpoints.insert(policy.endpoints.end(), stronger.endpoints.begin(),
                          stronger.endpoints.end());
  add_new(policy.keep, stronger.keep);
  add_new(policy.published, stronger.published);
  policy.secrets = merge_secrets(policy.secrets, stronger.secrets);
  policy.rules.insert(policy.rules.end(), stronger.rules.begin(), stronger.rules.end());
  policy.tools.insert(policy.tools.end(), stronger.tools.begin(), stronger.tools.end());
}

Policy denials_of(const Policy& policy) {
  Policy denials{.unlisted_origin = policy.unlisted_origin};
  if (policy.unlisted == Action::kDeny) denials.unlisted = Action::kDeny;
  for (const NetworkRule& rule : policy.rules) {
    if (rule.action == Action::kDeny) denials.rules.push_back(rule);
  }
  for (const ToolRule& rule : policy.tools) {
    if (rule.action == Action::kDeny) denials.tools.push_back(rule);
  }
  return denials;
}

Result<> check_consistency(const Policy& policy) {
  for (const NetworkRule& rule : policy.rules) {
    TRY(located(check_any_host_rule(rule), rule.origin));
    if (!rule.inspect && rule.action != Action::kDeny) TRY(check_tunnel(policy, rule));
  }
  for (const SecretGrant& secret : policy.secrets) {
    const bool from_variable = secret.source.kind == SecretSource::Kind::kVariable;
    for (const std::string& name : {secret.variable, from_variable ? secret.source.words[0] : ""}) {
      if (contains(policy.passed_variables, name) ||
          (name == secret.variable && policy.set_variables.contains(name))) {
        return fail(concat(secret.origin, ": ", name,
                           " is a brokered secret, and is also passed in as a plain variable"),
                    concat("leave ", name, " out of --env and [env]"));
      }
    }
  }
  return {};
}

Strings files_named_by(const Policy& policy) {
  Strings words = policy.ca_files;
  add_new(words, policy.approval_command);
  for (const SecretGrant& secret : policy.secrets) add_new(words, secret.source.words);
  std::erase_if(words, [](const std::string& word) { return !word.starts_with('/'); });
  return words;
}

}  // namespace redoubt::policy
