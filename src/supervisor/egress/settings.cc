#include "supervisor/egress/settings.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/report.h"
#include "net/tls/server_verifier.h"
#include "policy/public_hosts.h"

namespace redoubt::supervisor {

Result<EgressSettings> read_egress_settings(const policy::Policy& policy, const Environment& host) {
  EgressSettings settings{.proxies = policy::ProxyChoice(policy, host)};
  if (policy.proxy_resolves == true) say(policy::kProxyResolvesNotice);
  for (const std::string& line : policy::announce_public_grants(policy)) say(line);
  for (const std::string& path : policy.ca_files) {
    const std::string bytes = TRY(or_fix(read_file(path), "correct ca_files in the policy"));
    const std::string text = TRY(decode_text(bytes, path, InvalidUtf8::kKeep));
    TRY(located(net::check_roots(text), path));
    settings.extra_roots += text + "\n";
  }
  return settings;
}

}  // namespace redoubt::supervisor
