#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "profiles/claude.h"
#include "profiles/endpoint.h"

namespace redoubt::profiles {
namespace {

constexpr std::pair<const char*, const char*> kCloudSwitches[] = {
    {"CLAUDE_CODE_USE_BEDROCK", "Amazon Bedrock"},
    {"CLAUDE_CODE_USE_MANTLE", "Amazon Bedrock"},
    {"CLAUDE_CODE_USE_ANTHROPIC_AWS", "Claude on AWS"},
    {"CLAUDE_CODE_USE_VERTEX", "Vertex AI"},
    {"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "Claude on Google Cloud"},
    {"CLAUDE_CODE_USE_FOUNDRY", "Microsoft Foundry"}};
constexpr const char* kClaudeToken = "ANTHROPIC_AUTH_TOKEN";
constexpr const char* kClaudeApiKey = "ANTHROPIC_API_KEY";
constexpr const char* kClaudeLogin = "CLAUDE_CODE_OAUTH_TOKEN";
constexpr uint64_t kKeyHelperRefreshMs = uint64_t{5} * 60 * 1000;

// The strongest file in which `member` finds a value. Null where there is none.
const UserSettings* strongest_with(const ClaudeSettings& claude, const auto& member) {
  const UserSettings* found = nullptr;
  const auto consider = [&](const UserSettings& file) {
    if (!member(file.settings).scalar().empty()) found = &file;
  };
  consider(claude.state);
  consider(claude.own);
  std::ranges::for_each(claude.managed, consider);
  return found;
}

const UserSettings* file_that_sets(const ClaudeSettings& claude, const std::string& name) {
  return strongest_with(claude,
                        [&](const JsonValue& all) -> const JsonValue& { return all["env"][name]; });
}

// An `env` entry of the settings replaces the shell's variable, as it does for Claude Code.
UserValue claude_variable(const UserSetup& user, const ClaudeSettings& claude,
                          const std::string& name) {
  const UserSettings* file = file_that_sets(claude, name);
  if (file == nullptr) return user.variable({name});
  return {file->settings["env"][name].scalar(), concat(name, " in ", user.shown(file->path))};
}

// True where the user's own policy switches to a cloud, and so has its rules and secrets too.
Result<bool> is_cloud_left_to_policy(const UserSetup& user, const ClaudeSettings& claude) {
  const policy::Policy& written = user.context.written;
  for (const auto& [name, cloud] : kCloudSwitches) {
    if (const auto set = written.set_variables.find(name);
        set != written.set_variables.end() && is_switched_on(set->second))
      return true;
    const UserValue value = claude_variable(user, claude, name);
    if (!is_switched_on(value.text)) continue;
    if (contains(written.passed_variables, name)) return true;
    return fail(concat(value.place, " selects ", cloud, ", for which the profile claude has no ",
                       "rules or keys"),
                concat("unset that to use Anthropic's API; or give its rules and secrets in a ",
                       "policy, with --env ", name, "=1"));
  }
  return false;
}

void read_keys_from_settings(policy::Policy& profile, const ClaudeSettings& claude) {
  for (policy::SecretGrant& secret : profile.secrets) {
    const UserSettings* file = file_that_sets(claude, secret.variable);
    if (file == nullptr || secret.source.kind != policy::SecretSource::Kind::kVariable) continue;
    secret.source = {policy::SecretSource::Kind::kFile, {file->path}, "env." + secret.variable};
  }
}

// The helper runs on the host, as it does for Claude Code there. It comes before any login.
void add_key_helper(policy::Policy& profile, const ClaudeSettings& claude,
                    const std::string& variable) {
  const UserSettings* file = strongest_with(
      claude, [](const JsonValue& all) -> const JsonValue& { return all["apiKeyHelper"]; });
  const auto login =
      std::ranges::find(profile.secrets, kClaudeLogin, &policy::SecretGrant::variable);
  if (file == nullptr || login == profile.secrets.end()) return;
  policy::SecretGrant secret = *login;
  secret.variable = variable;
  secret.source = {.kind = policy::SecretSource::Kind::kCommand,
                   .words = {"sh", "-c", file->settings["apiKeyHelper"].scalar()},
                   .refresh_ms = kKeyHelperRefreshMs};
  profile.secrets.erase(login, profile.secrets.end());
  profile.secrets.push_back(std::move(secret));
}

// Inside there is only the login's token, and without the plan Claude Code picks a smaller model.
Result<> pass_subscription(policy::Policy& profile, const UserSetup& user,
                           const ClaudeSettings& claude) {
  for (const char* name : {kClaudeToken, kClaudeApiKey, kClaudeLogin}) {
    if (!claude_variable(user, claude, name).text.empty()) return {};
  }
  if (!contains(std::views::transform(profile.secrets, &policy::SecretGrant::variable),
                kClaudeLogin))
    return {};
  const auto stored = user.read_settings(join_path(claude.directory, ".credentials.json"));
  if (!stored) return {};
  for (const auto& [field, name] : {std::pair{"subscriptionType", "CLAUDE_CODE_SUBSCRIPTION_TYPE"},
                                    std::pair{"rateLimitTier", "CLAUDE_CODE_RATE_LIMIT_TIER"}}) {
    const JsonValue& value = stored->settings["claudeAiOauth"][field];
    if (value.is_text()) profile.set_variables[name] = value.scalar();
  }
  return {};
}

// WebFetch asks Anthropic about each site first, whichever endpoint serves the model.
Result<> skip_web_fetch_preflight(policy::Policy& profile) {
  JsonValue settings;
  settings.set_flag("skipWebFetchPreflight", true);
  return add_to_home_file(profile, ".claude/settings.json", settings);
}

}  // namespace

Result<> fit_claude_endpoint(policy::Policy& profile, const UserSetup& user,
                             const ClaudeSettings& claude) {
  if (TRY(is_cloud_left_to_policy(user, claude))) {
    profile.rules.clear();
    profile.secrets.clear();
    return skip_web_fetch_preflight(profile);
  }
  drop_secrets_in_unused_directory(profile, join_path(user.host.home, ".claude"), claude.directory);
  const std::string name = "ANTHROPIC_BASE_URL";
  const policy::ServiceEndpoint endpoint = TRY(move_to_endpoint(
      profile, user, {"api.anthropic.com", ""}, claude_variable(user, claude, name), {name}));
  read_keys_from_settings(profile, claude);
  add_key_helper(profile, claude, endpoint.is_usual() ? kClaudeApiKey : kClaudeToken);
  TRY(pass_subscription(profile, user, claude));
  if (endpoint.is_usual()) return {};

  // If both are set, the token is for the user's LLM gateway, and the API key is for Anthropic
  // alone.
  std::ranges::stable_partition(profile.secrets, [](const policy::SecretGrant& secret) {
    return secret.variable == kClaudeToken &&
           secret.source.kind != policy::SecretSource::Kind::kCommand;
  });
  if (is_plain_http(endpoint)) {
    profile.set_variables[kClaudeToken] = kNoKey;
  } else {
    profile.secrets.at(0).remedy =
        concat("export ", kClaudeToken, " with your key for ", endpoint.url);
  }
  const std::string headers = "ANTHROPIC_CUSTOM_HEADERS";
  if (!user.variable({headers}).text.empty() &&
      !contains(user.context.written.passed_variables, headers))
    user.notice(concat("$", headers, " is not passed in; if it has no key in it: --env ", headers));
  return skip_web_fetch_preflight(profile);
}

}  // namespace redoubt::profiles
