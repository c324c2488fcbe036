#pragma once

#include <string>
#include <string_view>

#include "base/process.h"
#include "policy/policy.h"

// The values that policy files and flags have in common.
namespace redoubt::policy {

// What relative paths and "~" are resolved against.
struct PathContext {
  std::string directory;
  std::string home;
  Environment variables;  // for the path of a secret's file
  std::string project;    // the one whose [[project]] tables count
  // What else such a table can ask of a sandbox: the API token that owns it, and a workspace.
  std::string token{};
  bool has_workspace = true;
  bool is_projects_file = false;  // which cannot ask for those

  Result<std::string> resolve(std::string_view path) const;
};

// "HOST", "HOST:PORT" or a URL, which may end in a path pattern.
Result<NetworkRule> parse_rule_target(std::string_view text);
Result<std::string> parse_method(std::string_view text);
Result<std::string> parse_path_pattern(std::string_view text);
Result<std::string> parse_operation(std::string_view text);
Result<std::string> parse_ref_pattern(std::string_view text);
Result<Action> parse_action(std::string_view text);
Result<Scope> parse_scope(std::string_view text);
Result<HostPattern> parse_secret_host(std::string_view text);
Result<std::string> parse_variable_name(std::string_view text);
// "NAME:PORT" or "ADDRESS:PORT".
Result<Endpoint> parse_endpoint(std::string_view text);

// `name` is a key of [limits].
Result<> set_limit(Limits& limits, std::string_view name, std::string_view text);

// "did you mean 'x'?" where one choice is near, and else all of them.
std::string suggest(std::string_view word, const Strings& choices);

}  // namespace redoubt::policy
