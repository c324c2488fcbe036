#include "secrets/plain_variables.h"

#include "net/key_shapes.h"

namespace redoubt::secrets {

Result<Strings> check_plain_variables(const policy::Policy& policy, const Environment& host,
                                      const Vault& vault) {
  std::map<std::string, std::string> variables = policy.set_variables;
  for (const std::string& name : policy.passed_variables)
    variables.emplace(name, variable(host, name));
  Strings notices;
  for (const auto& [name, value] : variables) {
    // A brokered value goes inside as its placeholder, under whatever name.
    if (!net::looks_like_credential(name, value) || vault.with_placeholders(value) != value)
      continue;
    if (!contains(policy.plain_variables, name)) {
      return fail(
          concat(name, " looks like a credential, and the sandbox could read it"),
          concat("keep it outside with --secret ", name, "=HOST, or insist with --plain-env ", name,
                 policy.set_variables.contains(name) ? "=VALUE" : ""));
    }
    notices.push_back(
        concat("warning: the sandbox can read ", name, ", which looks like a credential"));
  }
  return notices;
}

}  // namespace redoubt::secrets
