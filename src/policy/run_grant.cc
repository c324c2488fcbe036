#include "policy/run_grant.h"

#include "policy/rule_text.h"

namespace redoubt::policy {
namespace {

struct GrantWording {
  std::string operator()(const HostGrant& grant) const {
    return grant.is_read_only
               ? concat("GET and HEAD requests to ", grant.server.str(), ", but no WebSocket")
               : "requests to " + grant.server.str();
  }
  std::string operator()(const TunnelGrant& grant) const {
    return "tunnels to " + grant.server.str();
  }
  std::string operator()(const RequestGrant& grant) const {
    return concat(grant.method, " ", host_and_port(grant.server), grant.path,
                  grant.operations.empty()
                      ? " with any query"
                      : concat(" ", join(grant.operations, " "), " with any arguments"));
  }
  std::string operator()(const PushGrant& grant) const {
    return concat("any push to ", join(grant.refs, " "), " of ", host_and_port(grant.server),
                  grant.repository);
  }
  std::string operator()(const ToolGrant& grant) const {
    return concat("calls of ", toml_string(grant.name), " at ", grant.server);
  }
};

}  // namespace

std::string describe_grant(const RunGrant& grant) {
  return std::visit(GrantWording(), grant);
}

}  // namespace redoubt::policy
