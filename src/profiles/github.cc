#include "profiles/endpoint.h"
#include "profiles/fit_profile.h"

namespace redoubt::profiles {
namespace {

constexpr Provider kGitHubSite{"github.com", ""};
constexpr Provider kGitHubApi{"api.github.com", ""};

// GitHub Enterprise Server has REST at /api/v3, and GraphQL beside that.
void add_enterprise_rules(policy::Policy& profile, const policy::ServiceEndpoint& site,
                          const policy::ServiceEndpoint& api) {
  for (const policy::NetworkRule& rule : std::vector(profile.rules)) {
    if (rule.host.str() == kGitHubSite.host) profile.rules.push_back(rule_at(site, rule));
    if (rule.host.str() != kGitHubApi.host) continue;
    profile.rules.push_back(rule_at(api, rule));
    for (std::string& path : profile.rules.back().paths)
      path = replace_all(std::move(path), "/api/v3/graphql", "/api/graphql");
  }
}

// gh takes these variables for a server, and GH_TOKEN for github.com. With a server and only
// GH_TOKEN, as in a workflow on that server, the token is taken to be the server's.
void add_server_secrets(policy::Policy& profile, const UserSetup& user,
                        const policy::ServiceEndpoint& site) {
  policy::SecretGrant secret = profile.secrets.at(0);
  Strings sources = {"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"};
  if (user.variable(sources).text.empty()) {
    sources = {"GH_TOKEN", "GITHUB_TOKEN"};
    profile.secrets.clear();
  }
  secret.variable = "GH_ENTERPRISE_TOKEN";
  secret.one_of = "github-enterprise";
  secret.hosts = {host_pattern_of(site)};
  for (const std::string& name : sources) {
    secret.source.words = {name};
    profile.secrets.push_back(secret);
  }
}

}  // namespace

// The rules for github.com stay, since dependencies are there whoever hosts the project.
Result<> fit_github(policy::Policy& profile, const UserSetup& user) {
  profile.endpoints.push_back(TRY(parse_service_endpoint(user, kGitHubApi, {})));
  UserValue named = user.variable({"GH_HOST", "GITHUB_SERVER_URL"});
  if (!named.text.empty() && !has_text(named.text, "://")) named.text.insert(0, "https://");
  const policy::ServiceEndpoint site = TRY(parse_service_endpoint(user, kGitHubSite, named));
  if (site.is_usual() || site.server.host == kGitHubApi.host) return {};
  if (is_plain_http(site) || !site.prefix.empty())
    return fail(named.place + " is not the name of a GitHub server", "write its host name alone");

  const std::string authority = site.url.substr(std::string_view("https://").size());
  const bool is_cloud = site.server.host.ends_with(".ghe.com");
  named.text = is_cloud ? "https://api." + authority : site.url + "/api/v3";
  const policy::ServiceEndpoint api = TRY(parse_service_endpoint(user, kGitHubApi, named));
  profile.endpoints.insert(profile.endpoints.end(), {site, api});
  profile.set_variables["GH_HOST"] = authority;
  add_enterprise_rules(profile, site, api);
  if (!is_cloud) {
    add_server_secrets(profile, user, site);
    return {};
  }
  for (policy::SecretGrant& secret : profile.secrets)
    secret.hosts = {host_pattern_of(site), host_pattern_of(api)};
  return {};
}

}  // namespace redoubt::profiles
