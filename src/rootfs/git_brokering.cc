#include "rootfs/git_brokering.h"

#include <set>

#include "net/key_shapes.h"
#include "policy/decide.h"

namespace redoubt::rootfs {

std::string brokered_git_settings(const policy::Policy& policy, const secrets::Vault& vault) {
  constexpr uint16_t kSshPort = 22;
  std::string text;
  std::set<net::HostName> done;
  for (const secrets::Secret& secret : vault.secrets()) {
    if (net::role_of(secret.grant.variable) != net::SecretRole::kToken ||
        !secret.grant.scope.empty())
      continue;
    for (const policy::HostPattern& pattern : secret.grant.hosts) {
      const auto host = net::HostName::parse(pattern.str());
      if (!host || !done.insert(*host).second) continue;
      const std::string& name = host->str();
      // The other forges take any name with a token.
      const std::string_view user = name == "bitbucket.org" ? "x-token-auth" : "x-access-token";
      text += concat("[credential \"https://", name, "\"]\n\tusername = ", user,
                     "\n\thelper = \"!echo password=", secret.placeholder, " #\"\n");
      if (policy::decide_tunnel(policy, *host, kSshPort)) continue;
      text += concat("[url \"https://", name, "/\"]\n");
      for (const std::string& remote :
           {concat("git@", name, ":"), concat("ssh://git@", name, "/"),
            concat("ssh://git@", name, ":22/"), concat("git+ssh://git@", name, "/")}) {
        text += concat("\tinsteadOf = ", remote, "\n");
      }
    }
  }
  return text;
}

}  // namespace redoubt::rootfs
