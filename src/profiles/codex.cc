#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "policy/judge.h"
#include "profiles/codex_login.h"
#include "profiles/codex_setup.h"
#include "profiles/endpoint.h"
#include "profiles/fit_profile.h"
#include "profiles/managed_file.h"
#include "rootfs/agent_settings.h"

namespace redoubt::profiles {
namespace {

constexpr Provider kOpenAi{"api.openai.com", "/v1"};
constexpr const char* kCodexConfig = ".codex/config.toml";

// The model provider that Codex would use on the host.
struct CodexProvider {
  std::string id;
  JsonValue table;   // empty for OpenAI's own
  std::string file;  // that has the table
  UserValue url;
};

// `layers` are in order of strength.
Result<CodexProvider> find_codex_provider(const UserSetup& user,
                                          const std::vector<UserSettings>& layers) {
  JsonValue config;
  for (const UserSettings& layer : layers) {
    if (layer.settings.exists()) rootfs::merge_settings(config, layer.settings);
  }
  const JsonValue& chosen = config["profiles"][config["profile"].scalar()]["model_provider"];
  CodexProvider provider{.id = (chosen.exists() ? chosen : config["model_provider"]).scalar()};
  const bool is_openai = provider.id.empty() || provider.id == "openai";
  for (const UserSettings& layer : layers) {
    const JsonValue& settings = layer.settings;
    if (is_openai ? settings["openai_base_url"].exists()
                  : settings["model_providers"][provider.id].exists())
      provider.file = layer.path;
  }
  const std::string where = provider.file.empty() ? "Codex's settings" : user.shown(provider.file);
  if (is_openai) {
    provider.url = {config["openai_base_url"].scalar(), "openai_base_url in " + where};
    if (provider.url.text.empty()) provider.url = user.variable({"OPENAI_BASE_URL"});
    return provider;
  }
  provider.table = config["model_providers"][provider.id];
  provider.url = {provider.table["base_url"].scalar(),
                  concat("the model_provider '", provider.id, "' in ", where)};
  if (has_text(provider.id, "bedrock") || provider.table["aws"].exists() ||
      provider.table["gateway_oauth"].exists()) {
    return fail(concat(provider.url.place, " logs in with Amazon Bedrock or OAuth, which the ",
                       "profile codex does not support"),
                "choose a provider with an API key, or leave the profile out and write a policy");
  }
  if (provider.table.exists()) return provider;
  if (provider.id != "ollama" && provider.id != "lmstudio") {
    return fail(provider.url.place + " is not defined, so its endpoint is unknown",
                concat("add [model_providers.", provider.id, "] with its base_url"));
  }
  provider.table.set_text("name", provider.id);
  provider.url.text = concat("http://localhost:", provider.id == "ollama" ? 11434 : 1234, "/v1");
  return provider;
}

// A provider of the user's own gets only the key that its table names.
Result<> choose_codex_key(policy::Policy& profile, const CodexProvider& provider,
                          const std::string& dotenv) {
  const JsonValue& table = provider.table;
  policy::SecretGrant secret = profile.secrets.at(0);
  if (table["env_key"].exists()) {
    secret.variable =
        TRY(located(policy::parse_variable_name(table["env_key"].scalar()), provider.url.place));
    secret.source.words = {secret.variable};
  } else if (table["experimental_bearer_token"].exists()) {
    secret.source = {
        .kind = policy::SecretSource::Kind::kFile,
        .words = {provider.file},
        .field = concat("model_providers.", provider.id, ".experimental_bearer_token")};
  } else if (table["auth"]["command"].exists()) {
    secret.source = {policy::SecretSource::Kind::kCommand, {table["auth"]["command"].scalar()}};
    for (const JsonValue& word : table["auth"]["args"].items())
      secret.source.words.push_back(word.scalar());
  } else {
    if (table["requires_openai_auth"].scalar() != "true") profile.secrets.clear();
    return {};
  }
  secret.remedy = "give the key that " + provider.url.place + " names";
  profile.secrets = {secret};
  if (table["env_key"].exists() && is_regular_file(dotenv)) {
    secret.source = {policy::SecretSource::Kind::kFile, {dotenv}, secret.variable};
    profile.secrets.push_back(secret);
  }
  return {};
}

// The profile's provider "redoubt" becomes a copy of the user's.
JsonValue codex_provider_inside(const policy::Policy& profile, const UserSetup& user,
                                const CodexProvider& provider,
                                const policy::ServiceEndpoint& endpoint) {
  JsonValue table = provider.table;
  for (const char* key : {"auth", "env_key", "supports_websockets"}) table.erase(key);
  rootfs::remove_credentials(table);
  for (const JsonValue& header : provider.table["env_http_headers"].items()) {
    if (contains(user.context.written.passed_variables, header.scalar())) continue;
    user.notice(concat(provider.url.place, " takes its header ", header.key(), " from $",
                       header.scalar(), ", which is passed in only with --env or --secret"));
  }
  table.set_text("base_url", endpoint.url);
  if (provider.table.exists() || profile.secrets.empty()) {
    table.set_flag("requires_openai_auth", false);
    if (!profile.secrets.empty()) table.set_text("env_key", profile.secrets[0].variable);
  }
  return table;
}

bool lets_provider_fetch(const policy::Policy& written, const policy::ServiceEndpoint& endpoint) {
  return std::ranges::any_of(
      policy::rules_covering(written, net::HostName::parse(endpoint.server.host).value(),
                             endpoint.server.port),
      [](const policy::NetworkRule* rule) {
        return rule->provider_fetch.value_or(policy::Action::kDeny) != policy::Action::kDeny;
      });
}

bool is_in_list(const JsonValue& list, std::string_view word) {
  return std::ranges::find(list.items(), word, &JsonValue::scalar) != list.items().end();
}

// Without its own sandbox, Codex turns a cached search into a live one, which the gateway would
// refuse. Only a requirement stops that.
void require_cached_search(JsonValue& requirements) {
  const std::string key = "allowed_web_search_modes";
  const bool may_search = !requirements[key].exists() || is_in_list(requirements[key], "cached");
  JsonValue modes;
  modes.push_text(may_search ? "cached" : "disabled");
  requirements.set(key, std::move(modes));
}

// If the organisation requires Codex's own sandbox, that setting is kept, with a notice.
void note_required_sandbox(const UserSetup& user, const UserSettings& file) {
  constexpr std::string_view kOff = "danger-full-access";
  const JsonValue& modes = file.settings["allowed_sandbox_modes"];
  const JsonValue& mode = file.settings["sandbox_mode"];
  if ((!modes.exists() || is_in_list(modes, kOff)) && (!mode.exists() || mode.scalar() == kOff))
    return;
  user.notice(concat(file.path, " turns on Codex's own sandbox, which cannot start within this ",
                     "one, so commands may fail; ask its administrator"));
}

}  // namespace

Result<> fit_codex(policy::Policy& profile, const UserSetup& user) {
  const std::string directory = user.host.directory_from("CODEX_HOME", ".codex");
  drop_secrets_in_unused_directory(profile, join_path(user.host.home, ".codex"), directory);
  const UserSettings system = TRY(user.read_settings("/etc/codex/config.toml"));
  const UserSettings own = TRY(user.read_settings(join_path(directory, "config.toml")));
  UserSettings managed = TRY(user.read_settings("/etc/codex/managed_config.toml"));
  UserSettings requirements = TRY(user.read_settings("/etc/codex/requirements.toml"));

  const CodexProvider provider = TRY(find_codex_provider(user, {system, own, managed}));
  const bool may_log_in = !provider.table.exists() && provider.url.text.empty();
  if (!may_log_in)
    profile.secrets.at(0).remedy =
        "export OPENAI_API_KEY; a ChatGPT login goes only to chatgpt.com";
  if (provider.table.exists())
    TRY(choose_codex_key(profile, provider, join_path(directory, ".env")));
  const bool has_login =
      may_log_in && TRY(use_chatgpt_login(profile, user, directory, {system, own, managed}));
  const Provider api = has_login ? kChatGpt : kOpenAi;
  std::erase_if(profile.rules, [&](const policy::NetworkRule& rule) {
    return rule.host.str() == (has_login ? kOpenAi : kChatGpt).host;
  });
  const policy::ServiceEndpoint endpoint =
      TRY(move_to_endpoint(profile, user, api, provider.url, {}));
  if (provider.table.exists() || profile.secrets.empty())
    profile.home_files.erase(".codex/auth.json");
  JsonValue config;
  config.object_at("model_providers")
      .set("redoubt", codex_provider_inside(profile, user, provider, endpoint));
  managed.settings.erase("model_provider");

  const bool may_fetch = lets_provider_fetch(user.context.written, endpoint);
  if (!may_fetch) require_cached_search(requirements.settings);
  if (const JsonValue& search = own.settings["web_search"];
      search.exists() && (may_fetch || search.scalar() == "disabled"))
    config.set("web_search", search);

  note_required_sandbox(user, managed);
  note_required_sandbox(user, requirements);
  for (const UserSettings& file : {system, managed, requirements})
    bring_managed_file(profile, user, file);
  TRY(bring_codex_setup(profile, user, own, directory, config));
  return add_to_home_file(profile, kCodexConfig, config);
}

}  // namespace redoubt::profiles
