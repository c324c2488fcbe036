#include "tools/scan/checks/checks.h"
#include "tools/scan/checks/secrets.h"

namespace redoubt::scan {
namespace {

bool turns_tls_checks_off(const Variable& variable) {
  if (is_one_of(variable.name, "NODE_TLS_REJECT_UNAUTHORIZED PYTHONHTTPSVERIFY"))
    return variable.value == "0";
  return variable.name == "GIT_SSL_NO_VERIFY" && is_true(variable.value);
}

// A database's password only opens the service beside it. These names are for an account elsewhere.
bool is_key_of_an_account(std::string_view name) {
  return is_secret_name(name) &&
         has_any_of(upper_case(name),
                    "API_KEY APIKEY TOKEN SECRET_ACCESS_KEY CLIENT_SECRET PRIVATE_KEY _PAT");
}

}  // namespace

void check_variable(const Variable& variable, Findings& findings) {
  const Word value{variable.value, variable.line};
  check_for_secret(variable.name, value, findings);
  if (turns_tls_checks_off(variable))
    findings.add("tls-unchecked", variable.line, "turns certificate checks off with {}",
                 variable.name);
  // A list of what to block, or to keep from a proxy, names the address for good reason.
  const std::string name = upper_case(variable.name);
  if (!has_any_of(name, "PROXY BLOCK DENY EXCLUDE") &&
      (has_text(variable.value, "://") || has_any_of(name, "HOST URL ENDPOINT"))) {
    check_metadata(value, findings);
    if (const std::string host = host_of(variable.value); host == "host.docker.internal")
      findings.add("internal-address", variable.line, "is pointed at a service on {}", host);
  }
  if (is_one_of(variable.name, "DOCKER_HOST CONTAINER_HOST") &&
      variable.value.starts_with("tcp://") && !has_text(variable.value, "proxy"))
    findings.add("runtime-socket", variable.line, "is pointed at a container engine by {}",
                 variable.name);
}

void check_variables(const Container& container, Findings& findings) {
  std::set<std::string_view> written;
  for (const Variable& variable : container.variables) {
    check_variable(variable, findings);
    if (!is_reference(variable.value)) written.insert(variable.name);
  }
  if (!container.should_have_no_keys) return;
  for (const Variable& variable : container.variables) {
    if (is_reference(variable.value) && is_key_of_an_account(variable.name) &&
        !written.contains(variable.name))
      findings.add("secret-passed", variable.line, "is handed the real {}", variable.name);
  }
}

}  // namespace redoubt::scan
