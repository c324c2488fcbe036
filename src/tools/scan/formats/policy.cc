#include "policy/policy_file.h"
#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

// redoubt's own policy. It is read as a tree, which has a line for every grant.
namespace redoubt::scan {
namespace {

// One table stands for a list of one.
std::vector<const JsonValue*> tables_of(const JsonValue& node) {
  if (node.is_object()) return {&node};
  std::vector<const JsonValue*> tables;
  tables.reserve(node.items().size());
  for (const JsonValue& item : node.items()) tables.push_back(&item);
  return tables;
}

void read_rule(const JsonValue& rule, Container& sandbox) {
  using enum Waiver::Kind;
  if (is_one_of(lower_case(rule["action"].scalar()), "deny ask")) return;
  const auto waive_if = [&](std::string_view key, std::string_view value, Waiver::Kind kind) {
    if (equal_ignoring_case(rule[key].scalar(), value))
      sandbox.waivers.push_back({kind, {rule["host"].scalar(), rule[key].line()}});
  };
  sandbox.allowed_hosts.push_back(word_of(rule["host"]));
  waive_if("irreversible", "allow", kIrreversible);
  waive_if("provider_fetch", "allow", kProviderFetch);
  waive_if("new_credentials", "allow", kNewCredentials);
  waive_if("inspect", "false", kTunnel);
}

}  // namespace

void read_policy(const std::string& text, const JsonValue& root, Reading& reading) {
  if (const auto policy = policy::parse_policy(text, "", {"/project", "/home/user"}); !policy)
    reading.fault = fault_of_policy_error(policy.error());

  Container& sandbox = reading.add("the sandbox", "", 1);
  sandbox.network = Container::Network::kClosed;
  Words shown = words_of(root["filesystem"]["read"]);
  append(shown, words_of(root["filesystem"]["copy"]));
  for (const Word& path : words_of(root["workspace"]["show"]))
    shown.push_back({"./" + path.text, path.line});
  for (const Word& path : shown) sandbox.mounts.push_back({path.text, "", path.line, true});

  apply_members(root["env"], {{"pass", "env"}, {"set", "env"}}, sandbox);
  for (const Word& name : words_of(root["env"]["plain"]))
    sandbox.waivers.push_back({Waiver::Kind::kPlainSecret, name});

  const JsonValue& network = root["network"];
  if (const JsonValue& proxy = network["upstream_proxy"]; proxy.exists())
    sandbox.variables.push_back({proxy.key(), proxy.scalar(), proxy.line()});
  for (const JsonValue& route : network["routes"].items())
    sandbox.addresses.push_back(word_of(route));
  for (const JsonValue* rule : tables_of(network["rule"])) read_rule(*rule, sandbox);
  for (const JsonValue* secret : tables_of(root["secret"])) {
    if (const JsonValue& foreign = (*secret)["allow_foreign"]; is_true(foreign.scalar()))
      sandbox.waivers.push_back(
          {Waiver::Kind::kForeignKey, {(*secret)["env"].scalar(), foreign.line()}});
  }
  for (const JsonValue* tool : tables_of(root["tool"])) {
    if (!is_one_of(lower_case((*tool)["action"].scalar()), "deny ask"))
      sandbox.approved_tools.push_back(word_of((*tool)["name"]));
  }
}

}  // namespace redoubt::scan
