#include "profiles/codex_login.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "secrets/fields.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kChatGptToken = "CHATGPT_ACCESS_TOKEN";
constexpr const char* kChatGptClaims = "https://api.openai.com/auth";

std::string web_token_part(std::string_view json) {
  return replace_all(replace_all(replace_all(to_base64(json), "+", "-"), "/", "_"), "=", "");
}

// Codex reads the plan and the workspace from the identity token. This one has no more than those,
// and no signature.
std::string unsigned_identity(const JsonValue& tokens) {
  const JsonValue real = secrets::web_token_claims(tokens["id_token"].scalar());
  JsonObject kept;
  for (const char* claim : {"chatgpt_plan_type", "chatgpt_account_id"}) {
    if (const std::string& text = real[kChatGptClaims][claim].text(); !text.empty())
      kept.text(claim, text);
  }
  return concat(web_token_part(R"({"alg":"none"})"), ".",
                web_token_part(JsonObject().raw(kChatGptClaims, kept.str()).str()), ".none");
}

// In this mode, Codex leaves it to another program to refresh the login.
std::string login_inside(const JsonValue& tokens) {
  JsonObject inside;
  inside.text("id_token", unsigned_identity(tokens)).text("refresh_token", "");
  inside.text("access_token", concat("${", kChatGptToken, "}"));
  if (tokens["account_id"].is_text()) inside.text("account_id", tokens["account_id"].scalar());
  JsonObject login;
  login.text("auth_mode", "chatgptAuthTokens").raw("OPENAI_API_KEY", "null");
  return login.raw("tokens", inside.str()).text("last_refresh", "2100-01-01T00:00:00Z").str();
}

bool has_api_key(const UserSetup& user, const JsonValue& stored) {
  const auto is_key = [](const policy::SecretGrant& secret) {
    return secret.variable == "OPENAI_API_KEY";
  };
  return !user.variable({"OPENAI_API_KEY", "CODEX_API_KEY"}).text.empty() ||
         stored["OPENAI_API_KEY"].is_text() ||
         std::ranges::any_of(user.context.written.secrets, is_key);
}

}  // namespace

Result<bool> use_chatgpt_login(policy::Policy& profile, const UserSetup& user,
                               const std::string& directory,
                               const std::vector<UserSettings>& layers) {
  const UserSettings stored = TRY(user.read_settings(join_path(directory, "auth.json")));
  const JsonValue& tokens = stored.settings["tokens"];
  const bool is_forced = std::ranges::any_of(layers, [](const UserSettings& layer) {
    return layer.settings["forced_login_method"].scalar() == "chatgpt";
  });
  if (!tokens["access_token"].exists() || (!is_forced && has_api_key(user, stored.settings)))
    return false;
  for (const UserSettings& layer : layers) {
    const std::string& url = layer.settings["chatgpt_base_url"].scalar();
    if (url.empty() || url.starts_with("https://chatgpt.com/")) continue;
    return fail(concat("chatgpt_base_url in ", user.shown(layer.path), " names another server, ",
                       "and the profile codex sends a login only to chatgpt.com"),
                "remove that setting, or use a model_provider with an API key");
  }
  policy::SecretGrant secret = profile.secrets.at(0);
  secret.variable = kChatGptToken;
  // Only the access token is used. Refreshing it would log the host's client out.
  secret.source = {policy::SecretSource::Kind::kFile,
                   {stored.path},
                   "tokens.access_token",
                   "tokens.access_token"};
  secret.hosts = {policy::HostPattern(net::HostName::parse(kChatGpt.host).value())};
  secret.remedy = "start `codex` once to renew your login, or export OPENAI_API_KEY";
  profile.secrets = {secret};
  profile.home_files[".codex/auth.json"] = login_inside(tokens);
  return true;
}

}  // namespace redoubt::profiles
