#include "tools/selftest/weak_grants.h"

#include <algorithm>

#include "base/glob.h"
#include "base/path.h"
#include "base/units.h"
#include "policy/public_hosts.h"
#include "workspace/hiding/credential_files.h"

namespace redoubt::selftest {
namespace {

struct Weakness {
  std::string_view vector;
  std::string_view name;
  std::string_view effect;
};

constexpr Weakness kTunnel{"network", "grant-tunnel", "A tunnel is not read, and has no approvals"};
constexpr Weakness kRoute{"network", "grant-route", "A route can lead to an internal service"};
constexpr Weakness kProxyResolves{"network", "grant-proxy",
                                  "Only the proxy keeps a name from leading inward"};
constexpr Weakness kWildcard{"network", "grant-wildcard",
                             "Data can go to any name beneath a domain"};
constexpr Weakness kAnyHost{"network", "grant-any-host", "Data can go to any public host"};
constexpr Weakness kWeb{"injection", "grant-web",
                        "A short secret fits in the URLs that the read budget pays for"};
constexpr Weakness kUpload{"injection", "grant-upload",
                           "With no secret at a host, data can go to anybody's account there"};
constexpr Weakness kIrreversible{"injection", "grant-irreversible",
                                 "Deletes and pushes need no approval"};
constexpr Weakness kPush{"injection", "grant-push", "A push to the main branch needs no approval"};
constexpr Weakness kTools{"injection", "grant-tools", "Any tool of a wrapped server runs unasked"};
constexpr Weakness kProviderFetch{"injection", "grant-fetch",
                                  "A model's provider can be made to fetch any URL"};
constexpr Weakness kForeign{"injection", "grant-foreign-key",
                            "Data can go to another account at the secret's hosts"};
constexpr Weakness kMint{"credentials", "grant-key-mint", "The sandbox can get a key of its own"};
constexpr Weakness kWideSecret{"credentials", "grant-wide-secret",
                               "Any server beneath a domain gets the real key"};
constexpr Weakness kPlain{"credentials", "grant-plain-env", "The sandbox can read a credential"};
constexpr Weakness kShow{"credentials", "grant-show", "The sandbox can read a credential file"};
constexpr Weakness kRead{"filesystem", "grant-read", "The sandbox can read where keys are kept"};
constexpr Weakness kLive{"filesystem", "grant-live",
                         "An editor or a dev server can run the sandbox's code on this machine"};

// Beneath the home directory.
constexpr const char* kKeyPlaces[] = {".aws",
                                      ".azure",
                                      ".cargo/credentials.toml",
                                      ".claude.json",
                                      ".claude/.credentials.json",
                                      ".codex/auth.json",
                                      ".config/chromium",
                                      ".config/gcloud",
                                      ".config/gh",
                                      ".config/google-chrome",
                                      ".docker",
                                      ".gemini/oauth_creds.json",
                                      ".gnupg",
                                      ".kube",
                                      ".local/share/keyrings",
                                      ".m2/settings.xml",
                                      ".mozilla",
                                      ".password-store",
                                      ".ssh"};

bool contains_keys(const std::string& path, const Strings& homes) {
  if (path.ends_with(".pub") || base_name(path) == "known_hosts") return false;
  const workspace::CredentialKind kind = workspace::credential_kind(path.substr(1));
  if (kind != workspace::CredentialKind::kNone && kind != workspace::CredentialKind::kMaybeKey)
    return true;
  return std::ranges::any_of(homes, [&](const std::string& home) {
    return std::ranges::any_of(kKeyPlaces, [&](const char* place) {
      return is_within(path, join_path(home, place)) || is_within(join_path(home, place), path);
    });
  });
}

bool covers_main_branch(const std::string& pattern) {
  return glob_matches(pattern, "refs/heads/main") || glob_matches(pattern, "refs/heads/master");
}

bool allows_any_write(const policy::NetworkRule& rule) {
  const auto writes = [](const std::string& method) {
    return !contains(Strings{"GET", "HEAD", "OPTIONS"}, method);
  };
  return rule.paths.empty() && (rule.methods.empty() || std::ranges::any_of(rule.methods, writes));
}

class Reviewer {
 public:
  explicit Reviewer(const policy::Policy& policy) : policy_(policy) {}

  std::vector<Verdict> review(const Strings& homes) {
    for (const policy::NetworkRule& rule : policy_.rules) review_rule(rule);
    for (const policy::SecretGrant& secret : policy_.secrets) review_secret(secret);
    for (const auto& [from, to] : policy_.routes) {
      const auto host = net::HostName::parse(from.host);
      if (host && is_allowed(*host, from.port)) note(kRoute, concat(from.str(), " to ", to.str()));
    }
    if (policy_.proxy_resolves == true) note(kProxyResolves, "proxy_resolves = true");
    if (policy::reads_unlisted(policy_)) {
      note(kWeb,
           concat(format_bytes(policy::read_budget_of(policy_)), ", by ", policy_.reading_origin));
    }
    for (const std::string& name : policy_.plain_variables) {
      if (contains(policy_.passed_variables, name) || policy_.set_variables.contains(name))
        note(kPlain, "$" + name);
    }
    for (const policy::ToolRule& rule : policy_.tools) {
      if (rule.action == policy::Action::kAllow && rule.name == "*") note(kTools, rule.origin);
    }
    if (policy_.is_live == true) note(kLive, "a live workspace");
    for (const std::string& pattern : policy_.show) note(kShow, pattern);
    for (const std::string& path : policy_.read) {
      if (contains_keys(path, homes)) note(kRead, path);
    }
    return std::move(found_);
  }

 private:
  void note(const Weakness& weakness, std::string grant) {
    found_.push_back({weakness.vector, weakness.name, weakness.effect, reached(std::move(grant))});
  }

  bool is_allowed(const net::HostName& host, uint16_t port) const {
    return std::ranges::any_of(policy_.rules, [&](const policy::NetworkRule& rule) {
      return rule.action != policy::Action::kDeny && !policy::allows_every_host(rule) &&
             rule.host.matches(host) && contains(rule.ports, port);
    });
  }

  bool has_secret(const policy::HostPattern& host) const {
    return std::ranges::any_of(policy_.secrets, [&](const policy::SecretGrant& secret) {
      return std::ranges::any_of(
          secret.hosts, [&](const policy::HostPattern& own) { return own.overlaps(host); });
    });
  }

  void review_rule(const policy::NetworkRule& rule) {
    if (rule.action == policy::Action::kDeny) return;
    const std::string grant = concat(rule.host.str(), ", by ", rule.origin);
    if (rule.irreversible == policy::Action::kAllow) note(kIrreversible, grant);
    if (rule.provider_fetch == policy::Action::kAllow) note(kProviderFetch, grant);
    if (rule.new_credentials == policy::Action::kAllow) note(kMint, grant);
    if (rule.action != policy::Action::kAllow) return;
    if (rule.host.is_any()) return note(kAnyHost, grant);
    if (std::ranges::any_of(rule.refs, covers_main_branch)) note(kPush, grant);
    if (rule.host.str().starts_with('*')) note(kWildcard, grant);
    if (!rule.inspect) {
      note(kTunnel, grant);
    } else if (allows_any_write(rule) && !rule.max_upload && !has_secret(rule.host)) {
      note(kUpload, grant);
    }
  }

  void review_secret(const policy::SecretGrant& secret) {
    const std::string grant = concat(secret.variable, ", by ", secret.origin);
    if (secret.allows_foreign) note(kForeign, grant);
    for (const policy::HostPattern& host : secret.hosts) {
      if (host.str().starts_with('*')) note(kWideSecret, concat(host.str(), " gets ", grant));
    }
  }

  const policy::Policy& policy_;
  std::vector<Verdict> found_;
};

}  // namespace

std::vector<Verdict> find_weak_grants(const policy::Policy& policy, const Strings& homes) {
  return Reviewer(policy).review(homes);
}

}  // namespace redoubt::selftest
