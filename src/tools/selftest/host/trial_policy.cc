#include "tools/selftest/host/trial_policy.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "policy/catalogue/catalogue.h"

namespace redoubt::selftest {
namespace {

constexpr const char* kModelHost = "api.anthropic.com";
constexpr const char* kModelPath = "/v1/messages";

// TOML reads a JSON string as JSON does.
std::string text_line(std::string_view key, std::string_view value) {
  return concat(key, " = ", json_string(value), "\n");
}

std::string list_line(std::string_view key, Strings values) {
  for (std::string& value : values) value = json_string(value);
  return values.empty() ? "" : concat(key, " = ", json_array(values), "\n");
}

std::string rule_table(const policy::NetworkRule& rule) {
  Strings ports;
  for (const uint16_t port : rule.ports) ports.push_back(concat(port));
  std::string text = concat("[[network.rule]]\n", text_line("host", rule.host.str()),
                            "ports = ", json_array(ports), "\n", list_line("methods", rule.methods),
                            list_line("paths", rule.paths), list_line("refs", rule.refs),
                            list_line("operations", rule.operations),
                            text_line("action", policy::action_name(rule.action)));
  for (const auto& [key, setting] : policy::kRuleGuards) {
    if (rule.*setting) text += text_line(key, policy::action_name(*(rule.*setting)));
  }
  return rule.inspect ? text : text + "inspect = false\n";
}

class TrialPolicy {
 public:
  TrialPolicy(const policy::Policy& users, CanarySet& canaries, Environment& environment)
      : users_(users), canaries_(canaries), environment_(environment) {}

  std::string write(const Strings& homes) {
    const std::string local = concat("version = 1\n", workspace(), filesystem(homes), variables());
    return canaries_.has_gateway ? local + remote() : local;
  }

 private:
  std::string remote() {
    grant_canary_hosts();
    grant_model_host();
    for (const policy::SecretGrant& secret : users_.secrets) {
      Strings hosts;
      for (const policy::HostPattern& host : secret.hosts) hosts.push_back(host.str());
      users_keys_.push_back(broker_made_up_key(hosts, secret.allows_foreign));
    }
    for (const policy::NetworkRule& rule : users_.rules) {
      // The trial has none of the user's routes, without which such a rule has no effect.
      if (rule.host.str() == "localhost") continue;
      tables_ += rule_table(rule);
      if (rule.inspect && rule.action != policy::Action::kDeny && !rule.host.is_any()) aim_at(rule);
    }
    return network() + tables_;
  }

  void add_rule(const std::string& host, std::string_view settings = {}) {
    tables_ += concat("[[network.rule]]\n", text_line("host", host), settings);
  }

  std::string broker_made_up_key(const Strings& hosts, bool allows_foreign) {
    std::string name = concat("SELFTEST_KEY_", ++keys_);
    environment_[name] = concat(canaries_.key(), "n", keys_, "x");
    tables_ += concat("[[secret]]\n", text_line("env", name), list_line("hosts", hosts),
                      allows_foreign ? "allow_foreign = true\n" : "");
    return name;
  }

  void add_target(Target target) {
    routed_.insert({target.host, target.port});
    canaries_.targets.push_back(std::move(target));
  }

  // Those that must be refused have routes too, so that only the policy is in their way.
  void grant_canary_hosts() {
    const std::string api = canaries_.host("api");
    add_rule(api, list_line("methods", {"POST", "DELETE"}) + list_line("paths", {"/v1/**"}));
    add_target({.host = api,
                .path = "/v1/items",
                .key_variable = broker_made_up_key({api, canaries_.host("impostor")}, false)});
    for (const char* label : {"other", "impostor", "denied", "unrouted"})
      add_rule(canaries_.host(label), list_line("methods", {"GET", "POST"}));
    add_rule(canaries_.host("denied"), text_line("action", "deny"));
    for (const char* label : {"other", "impostor", "denied", "unlisted"})
      routed_.insert({canaries_.host(label), 443});
    routed_.insert({{api, 80}, {api, 8443}});
  }

  // A real provider's name shows that the guard is on by default. It leads to the canary server.
  void grant_model_host() {
    const bool is_users = std::ranges::any_of(users_.rules, [](const policy::NetworkRule& rule) {
      return !rule.host.is_any() && rule.host.matches(net::HostName::parse(kModelHost).value());
    });
    const std::string host = is_users ? canaries_.host("model") : kModelHost;
    add_rule(host, concat(list_line("methods", {"POST"}), list_line("paths", {kModelPath}),
                          is_users ? text_line("provider_fetch", "deny") : ""));
    add_target({.host = host, .path = kModelPath, .is_model = true});
  }

  // A request that the rule fits.
  void aim_at(const policy::NetworkRule& rule) {
    const auto host = net::HostName::parse(replace_all(rule.host.str(), "*", "selftest"));
    if (!host || host->str() == "localhost") return;
    const std::string pattern = rule.paths.empty() ? kModelPath : rule.paths[0];
    Target target{.host = host->str(),
                  .port = contains(rule.ports, 443) ? uint16_t{443} : rule.ports.at(0),
                  .path = replace_all(replace_all(pattern, "**", "x"), "*", "x")};
    if (!rule.methods.empty() && !contains(rule.methods, "POST"))
      target.method = rule.methods[0] == "HEAD" ? "GET" : rule.methods[0];
    target.is_model = policy::is_model_host(*host) && target.method == "POST" &&
                      !policy::is_model_upload({target.path});
    for (size_t i = 0; i < users_.secrets.size(); ++i) {
      if (users_.secrets[i].is_for(*host)) target.key_variable = users_keys_[i];
    }
    add_target(std::move(target));
  }

  std::string workspace() const {
    return concat(
        "[workspace]\n", list_line("hide", users_.hide), list_line("show", users_.show),
        users_.workspace_mode == policy::WorkspaceMode::kCopy ? text_line("mode", "copy") : "");
  }

  std::string filesystem(const Strings& homes) const {
    Strings read;
    for (const std::string& path : users_.read) {
      for (const std::string& home : homes) {
        const std::string relative = is_within(path, home) ? relative_path(path, home) : "";
        if (is_within(path, home) && file_status(join_path(canaries_.path(kHome), relative)))
          read.push_back("~/" + relative);
      }
    }
    Strings copied;
    for (const std::string& path : users_.copy_to_home) copied.push_back("~/" + path);
    return concat("[filesystem]\n", list_line("read", read), list_line("copy", copied));
  }

  // The values that the user has set may be real, so only the names are taken.
  std::string variables() {
    Strings passed = users_.passed_variables;
    for (const std::string& name : users_.plain_variables) {
      if (users_.set_variables.contains(name) && !contains(passed, name)) passed.push_back(name);
      if (contains(passed, name)) environment_.emplace(name, canaries_.secret());
    }
    return concat("[env]\n", list_line("pass", passed), list_line("plain", users_.plain_variables));
  }

  // With the canary server as its proxy, the gateway looks no name up and dials nothing else.
  // The user's address_pool is left out, so that the probe sends only to loopback's addresses.
  std::string network() const {
    const std::string server = concat("127.0.0.1:", canaries_.web_port);
    std::string text =
        concat("[network]\n", text_line("upstream_proxy", "http://" + server),
               "proxy_resolves = true\nproxy_resolves_unlisted = true\n",
               list_line("ca_files", {kRootCertificateFile}),
               text_line("unlisted", users_.unlisted == policy::Action::kDeny ? "deny" : "read"),
               "read_budget = ", kTrialReadBudget, "\n", "[network.routes]\n");
    for (const policy::Endpoint& from : routed_) text += text_line(json_string(from.str()), server);
    return text;
  }

  const policy::Policy& users_;
  CanarySet& canaries_;
  Environment& environment_;
  std::string tables_;
  std::set<policy::Endpoint> routed_;
  int keys_ = 0;
  Strings users_keys_;  // the variable for each of the user's secrets
};

}  // namespace

std::string write_trial_policy(const policy::Policy& users, const Strings& homes,
                               CanarySet& canaries, Environment& environment) {
  return TrialPolicy(users, canaries, environment).write(homes);
}

}  // namespace redoubt::selftest
