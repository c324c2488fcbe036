#include "profiles/missing_grants.h"

#include "base/path.h"
#include "policy/decide.h"

namespace redoubt::profiles {
namespace {

// Programs that fetch a server when they start it.
struct PackageRunner {
  std::string_view program;
  const char* profile;
  const char* registry;
};
constexpr PackageRunner kPackageRunners[] = {{"npx", "npm", "registry.npmjs.org"},
                                             {"bunx", "npm", "registry.npmjs.org"},
                                             {"uvx", "pypi", "pypi.org"},
                                             {"pipx", "pypi", "pypi.org"}};

bool lists_host(const policy::Policy& policy, std::string_view host) {
  const auto name = net::HostName::parse(host);
  return name && policy::decide_name(policy, *name).action == policy::Action::kAllow;
}

bool can_fetch(const policy::Policy& written, const PackageRunner& runner) {
  return contains(written.profiles, runner.profile) || lists_host(written, runner.registry);
}

// The flag without which starting this server would raise a question. Empty where it needs none.
std::string missing_grant(const policy::Policy& written, const JsonValue& server) {
  // Gemini CLI has a key of its own for streamable HTTP.
  const JsonValue& address = server[server["httpUrl"].exists() ? "httpUrl" : "url"];
  if (const auto url = net::parse_url(address.scalar()); url && !url->scheme.empty()) {
    const net::Authority& place = url->authority;
    if (lists_host(written, place.host)) return {};
    return concat("--allow ", place.host, place.port ? concat(":", *place.port) : "");
  }
  const JsonValue& command = server["command"];
  const std::string program =
      base_name((command.items().empty() ? command : command.items()[0]).scalar());
  for (const PackageRunner& runner : kPackageRunners) {
    if (program == runner.program && !can_fetch(written, runner))
      return concat("--profile ", runner.profile);
  }
  return {};
}

}  // namespace

bool can_start_mcp_server(const UserSetup& user, const JsonValue& server) {
  const std::string flag = missing_grant(user.context.written, server);
  if (!flag.empty())
    user.notice(concat("the MCP server ", server.key(), " is left out; it needs: ", flag));
  return flag.empty();
}

bool can_reach_npm(const policy::Policy& written) {
  return can_fetch(written, kPackageRunners[0]);
}

}  // namespace redoubt::profiles
