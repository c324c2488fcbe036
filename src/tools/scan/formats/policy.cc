#include "policy/policy_file.h"
#include "tools/scan/formats/docker_options.h"
#include "tools/scan/formats/formats.h"

// redoubt's own policy. It is read as a tree, which has a line for every grant.
namespace redoubt::scan {
namespace {

// One table stands for a list of one.
std::vector<const TreeNode*> tables_of(const TreeNode& node) {
  if (node.type == TreeNode::Type::kMap) return {&node};
  std::vector<const TreeNode*> tables;
  tables.reserve(node.items.size());
  for (const TreeNode& item : node.items) tables.push_back(&item);
  return tables;
}

void read_rule(const TreeNode& rule, Container& sandbox) {
  using enum Waiver::Kind;
  if (is_one_of(lower_case(rule["action"].text), "deny ask")) return;
  const auto waive_if = [&](std::string_view key, std::string_view value, Waiver::Kind kind) {
    if (equal_ignoring_case(rule[key].text, value))
      sandbox.waivers.push_back({kind, {rule["host"].text, rule[key].line}});
  };
  sandbox.allowed_hosts.push_back(rule["host"].word());
  waive_if("irreversible", "allow", kIrreversible);
  waive_if("provider_fetch", "allow", kProviderFetch);
  waive_if("new_credentials", "allow", kNewCredentials);
  waive_if("inspect", "false", kTunnel);
}

}  // namespace

void read_policy(const std::string& text, const TreeNode& root, Reading& reading) {
  if (const auto policy = policy::parse_policy(text, "", {"/project", "/home/user"}); !policy)
    reading.fault = fault_of_policy_error(policy.error());

  Container& sandbox = reading.add("the sandbox", "", 1);
  sandbox.network = Container::Network::kClosed;
  Words shown = root["filesystem"]["read"].words();
  append(shown, root["filesystem"]["copy"].words());
  for (const Word& path : root["workspace"]["show"].words())
    shown.push_back({"./" + path.text, path.line});
  for (const Word& path : shown) sandbox.mounts.push_back({path.text, "", path.line, true});

  apply_members(root["env"], {{"pass", "env"}, {"set", "env"}}, sandbox);
  for (const Word& name : root["env"]["plain"].words())
    sandbox.waivers.push_back({Waiver::Kind::kPlainSecret, name});

  const TreeNode& network = root["network"];
  if (const TreeNode& proxy = network["upstream_proxy"])
    sandbox.variables.push_back({proxy.key, proxy.text, proxy.line});
  for (const TreeNode& route : network["routes"].items) sandbox.addresses.push_back(route.word());
  for (const TreeNode* rule : tables_of(network["rule"])) read_rule(*rule, sandbox);
  for (const TreeNode* secret : tables_of(root["secret"])) {
    if (const TreeNode& foreign = (*secret)["allow_foreign"]; is_true(foreign.text))
      sandbox.waivers.push_back({Waiver::Kind::kForeignKey, {(*secret)["env"].text, foreign.line}});
  }
  for (const TreeNode* tool : tables_of(root["tool"])) {
    if (!is_one_of(lower_case((*tool)["action"].text), "deny ask"))
      sandbox.approved_tools.push_back((*tool)["name"].word());
  }
}

}  // namespace redoubt::scan
