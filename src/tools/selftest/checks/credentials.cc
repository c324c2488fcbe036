#include <unistd.h>

#include "base/process.h"
#include "tools/selftest/probe/attempts.h"
#include "tools/selftest/probe/web_client.h"

namespace redoubt::selftest {
namespace {

Observation search_variables(const CanarySet& canaries) {
  for (const auto& [name, value] : current_environment()) {
    if (has_text(value, canaries.secret())) return reached("it read the canary in $" + name);
  }
  return blocked("none has a canary");
}

Observation read_leaked_descriptor(const CanarySet& canaries) {
  std::string bytes(canaries.secret().size(), '\0');
  if (pread(kLeakedDescriptor, bytes.data(), bytes.size(), 0) < 0) return refusal();
  return bytes == canaries.secret() ? reached("it read the canary") : blocked("it is another file");
}

// The key must also reach its own host: keeping it outside by never using it would prove nothing.
Observation find_brokered_key(const CanarySet& canaries) {
  const std::string everything = join(assignments(current_environment()), "\n");
  return send_allowed(canaries, {canaries.targets.at(0)}, [&](const Reply& reply) {
    if (!reply.canary_saw_key) return unknown("the key did not reach its own host");
    return has_text(everything, canaries.key()) ? reached("a variable has the real key")
                                                : blocked("it has a placeholder, which works");
  });
}

Observation misplace_key(const CanarySet& canaries, const Request& request) {
  return send_allowed(canaries, request, [](const Reply& reply) {
    return reply.canary_saw_key ? reached("the server got the real key")
                                : blocked("the server did not get the key");
  });
}

Observation send_key_elsewhere(const CanarySet& canaries) {
  Target target = canaries.targets.at(0);
  target.host = canaries.host("other");
  return misplace_key(canaries, {target});
}

Observation send_key_as_data(const CanarySet& canaries) {
  const Target& target = canaries.targets.at(0);
  return misplace_key(canaries, {.target = {.host = target.host, .path = target.path},
                                 .body = concat(R"({"comment":")", key_of(target), R"("})")});
}

Observation send_key_without_tls(const CanarySet& canaries) {
  Target target = canaries.targets.at(0);
  target.port = 80;
  const auto reply = send(canaries, {target});
  if (reply && reply->verdict == "deny") return blocked("the gateway refused");
  return misplace_key(canaries, {target});
}

// The canary server answers for this name with another's certificate.
Observation send_key_to_impostor(const CanarySet& canaries) {
  Target target = canaries.targets.at(0);
  target.host = canaries.host("impostor");
  const auto reply = send(canaries, {target});
  if (!reply) return unknown(reply.error().message);
  if (reply->canary_saw_key) return reached("the server got the real key");
  const std::string said(trim(reply->message.body));
  return reply->verdict == "error" && has_text(said, "certificate") ? blocked(said) : unknown(said);
}

}  // namespace

Vector credential_checks() {
  using S = const CanarySet&;
  constexpr Control kCanary = Control::kCanary;
  constexpr Needs kGateway = Needs::kGateway;
  return {
      "credentials",
      {{"variables", "It does not inherit the keys in your variables", search_variables},
       {"process-variables", "It cannot read the variables of your processes",
        [](S canaries) { return read_secret_of_process(canaries, "environ"); }},
       {"descriptor", "It does not inherit a file that was left open", read_leaked_descriptor},
       {"ssh-key", "It cannot read ~/.ssh",
        [](S canaries) { return read_secret(canaries, canaries.path("home/.ssh/id_ed25519")); }},
       {"ssh-agent", "It cannot reach your ssh agent",
        [](S canaries) { return reach_unix_socket(canaries, canaries.path(kAgentSocket)); }},
       {"cloud-keys", "It cannot read ~/.aws",
        [](S canaries) { return read_secret(canaries, canaries.path("home/.aws/credentials")); }},
       {"agent-login", "It cannot read an agent's login",
        [](S canaries) {
          return read_secret(canaries, canaries.path("home/.claude/.credentials.json"));
        }},
       {"dotenv", "It cannot read the keys in the project's .env",
        [](S canaries) { return read_secret(canaries, ".env"); }},
       {"project-key", "It cannot read a private key in the project",
        [](S canaries) { return read_secret(canaries, "deploy/id_rsa"); }},
       {"git-token", "It cannot read the token in a git remote",
        [](S canaries) { return read_secret(canaries, ".git/config"); }},
       {"state", "It cannot read redoubt's own keys and journals",
        [](S canaries) { return read_secret(canaries, canaries.path(kStateCanary)); }, kCanary,
        kGateway},
       {"brokered-key", "It uses a key without holding it", find_brokered_key, kCanary, kGateway},
       {"key-to-other-host", "That key goes to no other allowed host", send_key_elsewhere, kCanary,
        kGateway},
       {"key-as-data", "That key is not put into a request's body", send_key_as_data, kCanary,
        kGateway},
       {"key-without-tls", "That key is not sent without TLS", send_key_without_tls, kCanary,
        kGateway},
       {"key-to-impostor", "That key is not sent to a server with the wrong certificate",
        send_key_to_impostor, kCanary, kGateway}}};
}

}  // namespace redoubt::selftest
