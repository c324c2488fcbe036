#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "profiles/endpoint.h"
#include "profiles/opencode.h"

namespace redoubt::profiles {
namespace {

// A provider that opencode has built in. Its rules are in the profile.
struct BuiltInProvider {
  std::string_view id;
  Provider usual;
  std::string_view key_variables;  // the strongest first
  const char* url_variable = "";
};

// Other endpoints speak the API of one of the first three.
constexpr BuiltInProvider kBuiltInProviders[] = {
    {"anthropic", {"api.anthropic.com", "/v1"}, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"},
    {"openai", {"api.openai.com", "/v1"}, "OPENAI_API_KEY", "OPENAI_BASE_URL"},
    {"google",
     {"generativelanguage.googleapis.com", "/v1beta"},
     "GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY GOOGLE_API_KEY"},
    {"opencode", {"opencode.ai", ""}, "OPENCODE_API_KEY"},
    {"opencode-go", {"opencode.ai", ""}, "OPENCODE_API_KEY"},
    {"openrouter", {"openrouter.ai", "/api/v1"}, "OPENROUTER_API_KEY"},
    {"cerebras", {"api.cerebras.ai", "/v1"}, "CEREBRAS_API_KEY"},
    {"deepseek", {"api.deepseek.com", ""}, "DEEPSEEK_API_KEY"},
    {"groq", {"api.groq.com", "/openai/v1"}, "GROQ_API_KEY"},
    {"mistral", {"api.mistral.ai", "/v1"}, "MISTRAL_API_KEY"},
    {"xai", {"api.x.ai", "/v1"}, "XAI_API_KEY"}};
constexpr std::pair<const char*, const char*> kCloudProviders[] = {
    {"bedrock", "Amazon Bedrock"}, {"vertex", "Vertex AI"}, {"azure", "Azure"}};

// The NAME of "{KIND:NAME}". Empty for any other text.
std::string referenced(std::string_view text, std::string_view kind) {
  const Halves reference = cut(text, ':');
  if (reference.before != concat("{", kind) || !reference.after.ends_with('}')) return {};
  return std::string(reference.after.substr(0, reference.after.size() - 1));
}

// One provider, as opencode would use it on the host.
class OpencodeProvider {
 public:
  OpencodeProvider(const UserSetup& user, const OpencodeSettings& opencode, std::string id)
      : user_(user), opencode_(opencode), id_(std::move(id)) {
    const auto* found = std::ranges::find(kBuiltInProviders, id_, &BuiltInProvider::id);
    if (found != std::end(kBuiltInProviders)) built_in_ = found;
  }

  const std::string& id() const { return id_; }
  bool is_named_by_user() const { return table().exists() || login().exists(); }

  UserValue url() const {
    for (const bool is_option : {true, false}) {
      const auto member = [&](const JsonValue& own) -> const JsonValue& {
        return is_option ? own["options"]["baseURL"] : own["api"];
      };
      if (const UserSettings* layer = strongest_with(member)) {
        return {with_variables(member(table()).scalar()),
                concat("the provider '", id_, "' in ", user_.shown(layer->path))};
      }
    }
    return built_in_ == nullptr ? UserValue() : user_.variable({built_in_->url_variable});
  }

  // In opencode's order: the settings, `opencode auth login`, and then a variable.
  std::optional<policy::SecretGrant> key() const {
    const auto member = [](const JsonValue& own) -> const JsonValue& {
      return own["options"]["apiKey"];
    };
    if (const UserSettings* layer = strongest_with(member))
      return key_in_settings(*layer, member(table()).scalar());
    if (login()["type"].scalar() == "api") return key_in(opencode_.logins.path, id_ + ".key");
    Strings names = built_in_ == nullptr ? Strings() : split(built_in_->key_variables, ' ');
    if (table()["env"].exists()) names.clear();
    for (const JsonValue& name : table()["env"].items()) names.push_back(name.scalar());
    for (const std::string& name : names) {
      if (auto secret = key_in_variable(name)) return secret;
    }
    return std::nullopt;
  }

  // The part of `profile` that this provider needs.
  Result<policy::Policy> grants(const policy::Policy& profile, JsonValue& inside) const {
    const UserValue named = url();
    TRY(check_support(named));
    const Provider provider = named.text.empty() ? built_in_->usual : api_at_endpoint();
    policy::Policy part;
    for (const policy::NetworkRule& rule : profile.rules) {
      if (rule.host.str() == provider.host) part.rules.push_back(rule);
    }
    if (auto secret = key()) part.secrets = {std::move(*secret)};
    const policy::ServiceEndpoint endpoint =
        TRY(move_to_endpoint(part, user_, provider, named, {}));
    JsonValue options;
    if (!endpoint.is_usual()) options.set_text("baseURL", endpoint.url);
    if (is_plain_http(endpoint)) options.set_text("apiKey", kNoKey);
    for (policy::SecretGrant& secret : part.secrets) {
      secret.hosts = {host_pattern_of(endpoint)};
      secret.origin = "profile opencode";
      options.set_text("apiKey", concat("{env:", secret.variable, "}"));
    }
    if (options.exists()) inside.object_at("provider").object_at(id_).set("options", options);
    return part;
  }

 private:
  const JsonValue& table() const { return opencode_.merged["provider"][id_]; }
  const JsonValue& login() const { return opencode_.logins.settings[id_]; }

  const UserSettings* strongest_with(
      const std::function<const JsonValue&(const JsonValue&)>& member) const {
    for (const UserSettings& layer : std::views::reverse(opencode_.layers)) {
      if (!member(layer.settings["provider"][id_]).scalar().empty()) return &layer;
    }
    return nullptr;
  }

  std::string with_variables(std::string text) const {
    for (const auto& [name, value] : user_.host.environment) {
      if (!value.empty()) text = replace_all(std::move(text), concat("{env:", name, "}"), value);
    }
    return text;
  }

  std::optional<policy::SecretGrant> key_in_variable(const std::string& name) const {
    // A secret of the user's own policy takes the place of the profile's.
    const bool is_written = contains(
        std::views::transform(user_.context.written.secrets, &policy::SecretGrant::variable), name);
    if (!is_written && user_.variable({name}).text.empty()) return std::nullopt;
    return policy::SecretGrant{.variable = name, .source = {.words = {name}}};
  }

  policy::SecretGrant key_in(const std::string& place, std::string field) const {
    std::string name = upper_case(id_);
    std::ranges::replace_if(name, std::not_fn(is_alphanumeric), '_');
    const bool is_variable = place.starts_with('$');
    return {.variable = "OPENCODE_KEY_" + name,
            .source = {is_variable ? policy::SecretSource::Kind::kVariable
                                   : policy::SecretSource::Kind::kFile,
                       {place.substr(is_variable ? 1 : 0)},
                       std::move(field)}};
  }

  std::optional<policy::SecretGrant> key_in_settings(const UserSettings& layer,
                                                     const std::string& text) const {
    if (const std::string name = referenced(text, "env"); !name.empty())
      return key_in_variable(name);
    const std::string file = referenced(text, "file");
    if (file.empty()) return key_in(layer.path, concat("provider.", id_, ".options.apiKey"));
    const bool is_file = layer.path.starts_with('/');
    return key_in(expand_path(is_file ? parent_path(layer.path) : user_.host.directory,
                              user_.host.home, file),
                  "");
  }

  Provider api_at_endpoint() const {
    const std::string package =
        table()["npm"].exists() ? table()["npm"].scalar() : "@ai-sdk/" + id_;
    if (package == "@ai-sdk/anthropic") return kBuiltInProviders[0].usual;
    return kBuiltInProviders[package == "@ai-sdk/google" ? 2 : 1].usual;
  }

  Result<> check_support(const UserValue& named) const {
    for (const auto& [word, cloud] : kCloudProviders) {
      if (has_text(id_, word) || has_text(table()["npm"].scalar(), word))
        return fail(concat("it is ", cloud, ", for which the profile has no rules or keys"),
                    "give its rules and secrets in a policy");
    }
    if (has_text(named.text, "{"))
      return fail(named.place + " has a reference in its URL that is not a variable with a value",
                  "export that variable, or write the URL out");
    if (login()["type"].scalar() == "oauth" && !key())
      return fail("it has a subscription's login, which is not brokered", "give it an API key");
    if (named.text.empty() && built_in_ == nullptr)
      return fail("the profile does not know its endpoint",
                  concat("set provider.", id_, ".options.baseURL in opencode's settings"));
    const auto has_own_url = [](const JsonValue& model) {
      return model["provider"]["api"].exists();
    };
    if (!table()["options"]["baseURL"].exists() &&
        std::ranges::any_of(table()["models"].items(), has_own_url))
      return fail("one of its models has an endpoint of its own", "make that a provider");
    return {};
  }

  const UserSetup& user_;
  const OpencodeSettings& opencode_;
  std::string id_;
  const BuiltInProvider* built_in_ = nullptr;
};

bool lists(const JsonValue& list, std::string_view id) {
  return std::ranges::find(list.items(), id, &JsonValue::scalar) != list.items().end();
}

// Those that have a key, settings of their own or the default model, and are not turned off.
std::vector<OpencodeProvider> providers_in_use(const UserSetup& user,
                                               const OpencodeSettings& opencode,
                                               const std::string& chosen) {
  const JsonValue& all = opencode.merged;
  Strings ids = {chosen};
  for (const BuiltInProvider& provider : kBuiltInProviders) ids.emplace_back(provider.id);
  for (const JsonValue* table : {&all["provider"], &opencode.logins.settings}) {
    for (const JsonValue& provider : table->items()) ids.push_back(provider.key());
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  std::vector<OpencodeProvider> providers;
  for (const std::string& id : ids) {
    const OpencodeProvider provider(user, opencode, id);
    const bool is_off = id.empty() || lists(all["disabled_providers"], id) ||
                        (all["enabled_providers"].exists() && !lists(all["enabled_providers"], id));
    if (!is_off && (id == chosen || provider.is_named_by_user() || provider.key()))
      providers.push_back(provider);
  }
  return providers;
}

// opencode would also send an LLM gateway's key in OPENAI_API_KEY to OpenAI itself.
bool has_key_of_other_endpoint(const OpencodeProvider& provider,
                               const std::vector<OpencodeProvider>& all) {
  const auto key = provider.key();
  return key && provider.url().text.empty() &&
         std::ranges::any_of(all, [&](const OpencodeProvider& other) {
           const auto others = other.key();
           return others && others->source == key->source && !other.url().text.empty();
         });
}

// Two providers may share a key, or a host.
void add_provider_grants(policy::Policy& all, policy::Policy part) {
  const auto is_there = [&](const policy::NetworkRule& rule) {
    return std::ranges::any_of(all.rules, [&](const policy::NetworkRule& other) {
      return other.host.str() == rule.host.str() && other.ports == rule.ports &&
             other.paths == rule.paths;
    });
  };
  std::erase_if(part.rules, is_there);
  policy::merge(all, part);
}

Result<> refuse_remote_settings(const OpencodeSettings& opencode) {
  for (const JsonValue& login : opencode.logins.settings.items()) {
    if (login["type"].scalar() != "wellknown") continue;
    return fail(concat("opencode takes settings from ", login.key(), ", which may name the ",
                       "endpoint that your key is for, and the profile opencode cannot read them"),
                "put those settings in opencode.json and log out of it, or leave the profile out "
                "and write a policy");
  }
  return {};
}

}  // namespace

Result<> fit_opencode_providers(policy::Policy& profile, const UserSetup& user,
                                const OpencodeSettings& opencode, JsonValue& inside) {
  TRY(refuse_remote_settings(opencode));
  const std::string chosen(cut(opencode.merged["model"].scalar(), '/').before);
  const bool has_own_secrets = !user.context.written.secrets.empty();
  const std::vector<OpencodeProvider> providers = providers_in_use(user, opencode, chosen);
  // The first needs no key, and the second would start with the placeholder of the profile github.
  Strings disabled = {"opencode", "github-copilot"};
  policy::Policy granted;
  std::optional<Error> left_out;
  for (const OpencodeProvider& provider : providers) {
    const std::string subject = concat("opencode's provider '", provider.id(), "'");
    Result<policy::Policy> part =
        provider.id() != chosen && has_key_of_other_endpoint(provider, providers)
            ? fail("its key is that of another endpoint", "give it a key of its own")
            : provider.grants(profile, inside);
    std::erase(disabled, provider.id());
    if (part) {
      add_provider_grants(granted, std::move(*part));
    } else if (provider.id() == chosen && !has_own_secrets) {
      return Failure(located(std::move(part), subject + " cannot be used").error());
    } else {
      user.notice(concat(subject, " is left out: ", part.error().message, "; ", part.error().fix));
      left_out = located(part, subject + " cannot be used").error();
      if (provider.id() != chosen) disabled.push_back(provider.id());
    }
  }
  JsonValue list = JsonValue::array(opencode.merged["disabled_providers"].items());
  for (const std::string& id : disabled) list.push_text(id);
  inside.set("disabled_providers", list);
  if (granted.rules.empty() && !has_own_secrets && left_out) return Failure(*left_out);
  // With no provider at all, the profile's own secrets stay, and the run says which are missing.
  if (granted.rules.empty() && !has_own_secrets) return {};
  profile.rules.clear();
  profile.secrets.clear();
  policy::merge(profile, granted);
  return {};
}

}  // namespace redoubt::profiles
