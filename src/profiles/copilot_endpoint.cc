#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "policy/profiles.h"
#include "profiles/copilot.h"
#include "profiles/endpoint.h"
#include "profiles/git_remotes.h"

namespace redoubt::profiles {
namespace {

constexpr Provider kCopilotGitHubApi{"api.github.com", ""};
constexpr Provider kCopilotModels{"api.githubcopilot.com", ""};
constexpr const char* kCopilotProviderUrl = "COPILOT_PROVIDER_BASE_URL";
constexpr uint64_t kCopilotKeyRefreshMs = uint64_t{5} * 60 * 1000;

// In Copilot's order. A command runs on the host, as it does for Copilot there.
std::vector<policy::SecretGrant> copilot_provider_key(const UserSetup& user) {
  const std::string token = "COPILOT_PROVIDER_BEARER_TOKEN";
  const std::string key = "COPILOT_PROVIDER_API_KEY";
  const std::string command = user.variable({key + "_COMMAND"}).text;
  const std::string name = user.variable({token}).text.empty() ? key : token;
  policy::SecretGrant secret{
      .variable = name, .source = {.words = {name}}, .origin = "profile copilot"};
  secret.is_optional = command.empty();
  if (!command.empty()) {
    secret.variable = key;
    secret.source = {.kind = policy::SecretSource::Kind::kCommand,
                     .words = {"sh", "-c", command},
                     .refresh_ms = kCopilotKeyRefreshMs};
  }
  return {secret};
}

Result<> use_own_provider(policy::Policy& profile, const UserSetup& user, const UserValue& url) {
  const UserValue type = user.variable({"COPILOT_PROVIDER_TYPE"});
  const std::string api = type.text.empty() ? "openai" : lower_case(type.text);
  if (api != "openai" && api != "anthropic") {
    return fail(
        concat(type.place, " is ", type.text, ", which the profile copilot does not support"),
        "use the type openai or anthropic; for Azure, with a URL that ends in /openai/v1");
  }
  profile.rules = TRY(policy::read_profile(api, {})).rules;
  profile.secrets = copilot_provider_key(user);
  const Provider provider =
      api == "openai" ? Provider{"api.openai.com", "/v1"} : Provider{"api.anthropic.com", ""};
  const policy::ServiceEndpoint endpoint = TRY(move_to_endpoint(profile, user, provider, url, {}));
  for (policy::SecretGrant& secret : profile.secrets) secret.hosts = {host_pattern_of(endpoint)};
  profile.set_variables[kCopilotProviderUrl] = endpoint.url;
  // Otherwise Copilot would contact GitHub, with no token.
  profile.set_variables["COPILOT_OFFLINE"] = "true";
  const std::string headers = "COPILOT_PROVIDER_HEADERS";
  if (!user.variable({headers}).text.empty() &&
      !contains(user.context.written.passed_variables, headers))
    user.notice(concat("$", headers, " is not passed in; if it has no key in it: --env ", headers));
  return {};
}

Result<> refuse_other_copilot_endpoints(const UserSetup& user, const CopilotSettings& copilot) {
  std::string place = user.variable({"COPILOT_API_URL", "COPILOT_PROVIDERS_CONFIG"}).place;
  if (copilot.own.settings["copilotUrl"].exists())
    place = "copilotUrl in " + user.shown(copilot.own.path);
  if (const std::string path = join_path(copilot.directory, "providers.json"); file_status(path))
    place = user.shown(path);
  if (place.empty()) return {};
  return fail(place + " names an endpoint in a way that the profile copilot does not follow",
              concat("remove it, or export ", kCopilotProviderUrl, " and its key"));
}

// GitHub's host as Copilot finds it: its name, and what names it.
UserValue copilot_github(const UserSetup& user, const CopilotSettings& copilot) {
  UserValue named = user.variable({"COPILOT_GH_HOST", "GH_HOST"});
  const bool has_token =
      !user.variable({"COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"}).text.empty();
  if (named.text.empty() && !has_token) {
    named = {copilot.state.settings["lastLoggedInUser"]["host"].scalar(),
             "your login in " + user.shown(copilot.state.path)};
  }
  const Strings parts = split(replace_all(lower_case(named.text), "https://", ""), '/');
  named.text = parts.empty() ? "github.com" : parts[0];
  return named;
}

void choose_github_token(policy::Policy& profile, const UserSetup& user,
                         const CopilotSettings& copilot, const std::string& host) {
  // If GH_HOST names another host, gh's variables have that host's token. Copilot does not accept a
  // classic (ghp_) token.
  const std::string of_gh = user.variable({"GH_HOST"}).text;
  std::erase_if(profile.secrets, [&](const policy::SecretGrant& secret) {
    const std::string& name = secret.source.words[0];
    return name != secret.variable && (user.variable({name}).text.starts_with("ghp_") ||
                                       (!of_gh.empty() && !equal_ignoring_case(of_gh, host)));
  });
  const JsonValue& state = copilot.state.settings;
  const std::string account =
      concat("https://", host, ":", state["lastLoggedInUser"]["login"].scalar());
  policy::SecretGrant login = profile.secrets.at(0);
  login.source = {policy::SecretSource::Kind::kFile,
                  {copilot.state.path},
                  state["copilotTokens"][account].exists()
                      ? "copilotTokens." + account
                      : concat("authTokens.", account, ".token")};
  if (state.exists()) profile.secrets.push_back(login);
}

// The token may read every repository of the user's, and Copilot asks only about the project's.
void narrow_to_own_repositories(policy::Policy& profile, const UserSetup& user,
                                const std::string& host) {
  constexpr std::string_view kAnyRepository = "/repos/*/*";
  Strings own;
  if (!user.project.empty()) {
    for (const auto& [name, remote] : read_git_remotes(user.project)) {
      std::string path = "/repos" + remote.path;
      if (path.ends_with(".git")) path.resize(path.rfind('.'));
      if (remote.host == host && split(path, '/').size() == 3) own.push_back(path);
    }
  }
  for (policy::NetworkRule& rule : profile.rules) {
    for (const std::string& path : std::exchange(rule.paths, {})) {
      if (!path.starts_with(kAnyRepository)) {
        rule.paths.push_back(path);
        continue;
      }
      for (const std::string& start : own)
        rule.paths.push_back(start + path.substr(kAnyRepository.size()));
    }
  }
}

// GitHub Enterprise Cloud with data residency has the same services under NAME.ghe.com.
Result<> move_to_residency(policy::Policy& profile, const UserSetup& user,
                           const UserValue& github) {
  const auto at = [&](Provider provider, const char* label) {
    return parse_service_endpoint(user, provider,
                                  {concat("https://", label, ".", github.text), github.place});
  };
  const policy::ServiceEndpoint api = TRY(at(kCopilotGitHubApi, "api"));
  const policy::ServiceEndpoint models = TRY(at(kCopilotModels, "copilot-api"));
  const policy::ServiceEndpoint telemetry = TRY(at(kCopilotModels, "copilot-telemetry-service"));
  for (policy::NetworkRule& rule : profile.rules) {
    const policy::ServiceEndpoint& other = contains(rule.paths, "/telemetry") ? telemetry : models;
    rule = rule_at(rule.host.str() == kCopilotGitHubApi.host ? api : other, rule);
  }
  for (policy::SecretGrant& secret : profile.secrets)
    secret.hosts = {host_pattern_of(api), host_pattern_of(models)};
  profile.endpoints = {api, models};
  profile.set_variables["COPILOT_GH_HOST"] = github.text;
  return {};
}

}  // namespace

Result<> fit_copilot_endpoint(policy::Policy& profile, const UserSetup& user,
                              const CopilotSettings& copilot) {
  if (const UserValue url = user.variable({kCopilotProviderUrl}); !url.text.empty())
    return use_own_provider(profile, user, url);
  TRY(refuse_other_copilot_endpoints(user, copilot));
  const UserValue github = copilot_github(user, copilot);
  choose_github_token(profile, user, copilot, github.text);
  narrow_to_own_repositories(profile, user, github.text);
  if (github.text.ends_with(".ghe.com")) return move_to_residency(profile, user, github);
  if (github.text != "github.com") {
    return fail(concat(github.place, " names ", github.text, ", which has no Copilot"),
                "export COPILOT_GH_HOST=github.com, and a token for that in COPILOT_GITHUB_TOKEN");
  }
  // The profile github may set GH_HOST.
  profile.set_variables["COPILOT_GH_HOST"] = github.text;
  profile.endpoints = {TRY(parse_service_endpoint(user, kCopilotModels, {}))};
  return {};
}

}  // namespace redoubt::profiles
