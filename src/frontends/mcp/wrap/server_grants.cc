#include "frontends/mcp/wrap/server_grants.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::mcp {
namespace {

struct Feature {
  std::string_view name;
  std::string_view method;
};
constexpr std::array<Feature, 3> kFeatures = {{{"sampling", "sampling/createMessage"},
                                               {"elicitation", "elicitation/create"},
                                               {"roots", "roots/list"}}};

JsonValue* descend(JsonValue* tree, std::initializer_list<std::string_view> path) {
  for (const std::string_view name : path) tree = tree == nullptr ? nullptr : tree->find(name);
  return tree;
}

}  // namespace

Result<ServerGrants> ServerGrants::parse(const Strings& words) {
  ServerGrants grants;
  grants.granted_ = split(join(words, ","), ',');
  for (const std::string& name : grants.granted_) {
    if (std::ranges::find(kFeatures, name, &Feature::name) == kFeatures.end()) {
      return fail_input(concat("'", name, "' is nothing that a server can be granted"),
                        "write sampling, elicitation or roots");
    }
  }
  return grants;
}

std::string ServerGrants::objection(const std::string& method) const {
  // These follow up on a sampling or an elicitation that the client runs as a task.
  const bool is_about_task =
      contains(Strings{"tasks/get", "tasks/result", "tasks/list", "tasks/cancel"}, method);
  if (is_about_task && (contains(granted_, "sampling") || contains(granted_, "elicitation")))
    return {};
  const auto* feature = std::ranges::find(kFeatures, method, &Feature::method);
  if (feature == kFeatures.end()) return "no grant covers this request of the server's";
  if (contains(granted_, feature->name)) return {};
  return concat("the server has no grant for ", feature->name, "; to give it one: --grant ",
                feature->name);
}

void ServerGrants::narrow(Message& message) const {
  narrow(descend(&message.json, {"params", "_meta", kCapabilitiesKey}));
  if (message.method == "initialize") narrow(descend(&message.json, {"params", "capabilities"}));
}

void ServerGrants::narrow(JsonValue* capabilities) const {
  for (JsonValue* holder : {capabilities, descend(capabilities, {"tasks", "requests"})}) {
    for (const Feature& feature : kFeatures) {
      if (holder != nullptr && !contains(granted_, feature.name)) holder->erase(feature.name);
    }
  }
}

std::string default_server_name(const Strings& command) {
  constexpr size_t kLongestLabel = 40;
  constexpr size_t kDigits = 12;
  const Strings launchers = {"npx", "bunx", "uvx", "pipx", "uv",     "run",     "node", "deno",
                             "bun", "env",  "sh",  "bash", "python", "python3", "java"};
  const auto says_nothing = [&](const std::string& word) {
    return word.starts_with('-') || has_text(word, "=") || has_text(word, " ") ||
           contains(launchers, base_name(word));
  };
  const auto word = std::ranges::find_if_not(command, says_nothing);
  std::string label(cut(base_name(word == command.end() ? "" : *word), '@').before);
  std::erase_if(label, [](char byte) {
    return !is_alphanumeric(byte) && !contains(std::string_view("-_."), byte);
  });
  return concat(label.empty() ? "server" : label.substr(0, kLongestLabel), "-",
                sha256_hex(join(command, {"\0", 1})).substr(0, kDigits));
}

}  // namespace redoubt::mcp
