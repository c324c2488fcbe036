#include "profiles/registries/registries.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/path.h"
#include "net/key_shapes.h"
#include "policy/explain.h"
#include "profiles/endpoint.h"
#include "profiles/endpoint_consent.h"
#include "secrets/vault.h"

namespace redoubt::profiles {
namespace {

// In place of a URL that cannot be shown to the sandbox. RFC 6761 keeps the name from resolving.
constexpr std::string_view kNoRegistry = "registry.invalid";

bool has_token_as_user(const RegistryLogin& login) {
  return !login.user.empty() && net::is_filler_password(login.password);
}

const std::string& secret_of(const RegistryLogin& login) {
  return has_token_as_user(login) ? login.user : login.password;
}

// Why the gateway could not substitute this login, or an empty string.
std::string_view login_obstacle(const RegistryLogin& login) {
  if (!secrets::can_be_secret(secret_of(login)))
    return "it is under 4 characters or over 16 KiB, or is not plain ASCII";
  if (!has_token_as_user(login) &&
      (!net::is_plain_user_name(login.user) || has_text(login.user, ":")))
    return "its user name is too long, or looks like a token itself";
  return {};
}

// Some services take a token as a part of the path, where none can be brokered.
bool has_credential_in_path(const std::string& url, const Environment& variables) {
  const Strings segments = split(url, '/');
  const auto is_in_it = [&](const auto& entry) {
    return net::looks_like_credential(entry.first, entry.second) &&
           contains(segments, entry.second);
  };
  return has_text(url, "?") || std::ranges::any_of(segments, net::has_credential_shape) ||
         std::ranges::any_of(variables, is_in_it) || (has_text(url, "@") && !net::parse_url(url));
}

bool allows_reading(const policy::Policy& policy, const std::string& url) {
  const auto decision =
      policy::explain(policy, {.method = "GET", .url = join_path(url, "name")}, {});
  return decision && decision->action == policy::Action::kAllow;
}

// The variable under which the user's own policy brokers this secret to that host; or nothing.
std::string brokered_variable(const UserSetup& user, const policy::ServiceEndpoint& endpoint,
                              const std::string& secret) {
  for (const policy::SecretGrant& grant : user.context.written.secrets) {
    if (contains(endpoint.written_secrets, grant.variable) &&
        grant.source.kind == policy::SecretSource::Kind::kVariable &&
        user.variable({grant.source.words[0]}).text == secret)
      return grant.variable;
  }
  return {};
}

// The variable in which the user's own policy lets the sandbox read this secret; or nothing.
std::string passed_variable(const UserSetup& user, const std::string& secret) {
  for (const std::string& name : user.context.written.passed_variables) {
    if (user.variable({name}).text == secret) return name;
  }
  return {};
}

}  // namespace

std::string RegistryInside::url_with_login() const {
  if (variable.empty()) return url;
  const std::string placeholder = concat("${", variable, "}");
  const std::string name = user == placeholder ? user : net::encode_escapes(user);
  return std::string(url).insert(url.find("://") + 3, concat(name, ":", password, "@"));
}

Registries::Registries(policy::Policy& profile, const UserSetup& user, RegistryKind kind, Fit fit)
    : profile_(profile), user_(user), kind_(kind), fit_(fit), built_in_{.rules = profile.rules} {}

Result<UserFile> Registries::read(const std::string& path) const {
  if (!is_regular_file(path)) return UserFile{path};
  if (user_.is_projects(path)) {
    user_.notice(concat(user_.shown(path), " lies in the project, so no registry or token is ",
                        "taken from it; keep it outside the project"));
    return UserFile{path};
  }
  const std::string bytes = TRY(or_fix(
      read_file(path, kMiB), "make it readable, and under 1 MiB: it may name your registry"));
  return UserFile{path, TRY(decode_text(bytes, path, InvalidUtf8::kKeep))};
}

Result<JsonValue> Registries::read_toml(const std::string& path) const {
  const std::string text = TRY(decode_text(TRY(read(path)).text, path));
  if (text.empty()) return JsonValue();
  Result<JsonValue> settings = rootfs::parse_settings("settings.toml", text);
  if (settings) return settings;
  // The parser's own words may quote a token.
  const std::string_view line = cut(cut(settings.error().message, ':').after, ':').before;
  return fail(concat(user_.shown(path), ":", line, " is not TOML, and may name your registry"),
              "correct its syntax");
}

std::string Registries::variable(const std::string& name) const {
  const policy::Policy& written = user_.context.written;
  if (contains(written.passed_variables, name) || written.set_variables.contains(name)) return {};
  return user_.variable({name}).text;
}

std::string Registries::path_from(const std::string& name, const std::string& fallback) const {
  const std::string named = user_.variable({name}).text;
  return named.empty() ? fallback : expand_path(user_.host.directory, user_.host.home, named);
}

bool Registries::is_written_by_policy(const std::string& path) const {
  return user_.context.written.home_files.contains(path);
}

void Registries::note_left_out(const std::string& what, const std::string& remedy) const {
  user_.notice(concat(what, " does not come into the sandbox; ", remedy));
}

void Registries::note_system_registry(const Strings& paths, const std::string& instead) const {
  const auto names_one = [](const std::string& line) {
    const std::string key = lower_case(trim(cut(line, '=').before));
    return !key.starts_with('#') && !key.starts_with(';') &&
           (key.ends_with("registry") || key.ends_with("url"));
  };
  if (!profile_.endpoints.empty()) return;
  for (const std::string& path : paths) {
    if (!is_regular_file(path)) continue;
    const std::string bytes = read_file(path, kMiB).value_or("");
    if (std::ranges::any_of(split(decode_text(bytes, path, InvalidUtf8::kKeep).value_or(""), '\n'),
                            names_one))
      user_.notice(concat("the registry in ", path, " is not used; name it in ", instead, " too"));
  }
}

std::string Registries::place_of(const policy::SecretSource& source) const {
  return source.kind == policy::SecretSource::Kind::kFile ? user_.shown(source.words[0])
                                                          : "$" + source.words[0];
}

RegistryInside Registries::add(const std::string& url, const policy::SecretSource& source,
                               RegistryLogin login) {
  const UrlWithLogin parts = split_login(url);
  const std::string place = place_of(source);
  if (!parts.password.empty() || (!parts.user.empty() && login.password.empty()))
    login = {parts.user, parts.password, source};
  if (has_credential_in_path(parts.url, user_.host.environment)) {
    note_left_out(concat("a registry in ", place, ", whose URL may have a token in it,"),
                  "give it a login instead");
    return {.url = concat("https://", kNoRegistry, "/")};
  }
  RegistryInside inside{.url = parts.url};
  const auto endpoint = parse_service_endpoint(user_, {kNoRegistry, ""}, {parts.url, place});
  if (!endpoint) {
    if (!secret_of(login).empty() || !allows_reading(user_.context.written, parts.url)) {
      user_.notice(concat("the registry ", parts.url, " gets no rule and no token, from ",
                          endpoint.error().message, "; ", endpoint.error().fix));
    }
    return inside;
  }
  if (endpoint->is_usual()) return inside;
  if (endpoint->server.host == "localhost")
    inside.url = endpoint->url + (parts.url.ends_with('/') ? "/" : "");

  const std::string_view obstacle =
      is_plain_http(*endpoint) ? "tokens are sent only over TLS" : login_obstacle(login);
  if (!secret_of(login).empty() && !obstacle.empty()) {
    user_.notice(concat("the login in ", place_of(login.source), " is not sent to ", endpoint->url,
                        ": ", obstacle));
    login = {};
  }
  inside.variable = grant(*endpoint, login);
  if (inside.variable.empty()) return inside;
  inside.user = login.user;
  inside.password = login.password;
  (has_token_as_user(login) ? inside.user : inside.password) = concat("${", inside.variable, "}");
  return inside;
}

// Returns the variable that has the login inside, if there is one.
std::string Registries::grant(const policy::ServiceEndpoint& endpoint, const RegistryLogin& login) {
  const std::string& secret = secret_of(login);
  const std::string& url = endpoint.url;
  if (secret.empty() && allows_reading(profile_, url)) return {};
  std::string name = secret.empty() ? "" : brokered_variable(user_, endpoint, secret);
  if (std::string passed = secret.empty() || !name.empty() ? "" : passed_variable(user_, secret);
      !passed.empty()) {
    // Passing a variable in names no host, so the registry needs consent as one with no token does.
    grant(endpoint, {});
    return passed;
  }
  if (!secret.empty()) found_.push_back({url, login.source, secret});
  const bool is_accepted =
      has_registry_consent(user_.host, secret.empty() ? nullptr : &login.source, url);
  // What the user's own policy grants needs no consent.
  if (secret.empty() && !is_accepted && allows_reading(user_.context.written, url)) return {};
  const bool is_public = allows_reading(built_in_, url);
  // Anyone who has published to a public registry has a token for it, but few need it to install.
  if (is_public && name.empty() && !is_accepted && !user_.is_for_consent) {
    note_left_out(concat("your token for ", endpoint.server.host),
                  "for private packages there: redoubt trust --profile " + endpoint.profile);
    return {};
  }

  const std::vector<policy::NetworkRule> reads = registry_reads(kind_, endpoint);
  if (!is_public) {
    for (const auto& rules : {reads, blob_store_reads(endpoint)})
      profile_.rules.insert(profile_.rules.end(), rules.begin(), rules.end());
  }
  if (!name.empty() && !is_accepted) return name;
  if (name.empty() && !secret.empty()) name = add_secret(endpoint, login, reads);
  if (endpoint.server.host == "localhost")
    profile_.routes[endpoint.server] = {"localhost", endpoint.server.port};
  policy::ServiceEndpoint& added = profile_.endpoints.emplace_back(endpoint);
  added.provider_host = endpoint.server.host;
  added.is_registry = true;
  added.secret = name;
  return name;
}

// Clients keep one login for a host, so registries that share one share its placeholder too.
std::string Registries::add_secret(const policy::ServiceEndpoint& endpoint,
                                   const RegistryLogin& login,
                                   const std::vector<policy::NetworkRule>& reads) {
  constexpr size_t kDigits = 8;
  const Found& first = *std::ranges::find_if(found_, [&](const Found& other) {
    return other.source == login.source && other.secret == secret_of(login) &&
           net::parse_url(other.url)->authority.host == endpoint.server.host;
  });
  // The name is derived from the token's source, so that a kept sandbox finds it under the same
  // name.
  const std::string digest =
      sha256_hex(concat(first.url, "\n", secrets::source_name(login.source))).substr(0, kDigits);
  const std::string name = upper_case(concat("REDOUBT_", endpoint.profile, "_TOKEN_", digest));
  auto secret = std::ranges::find(profile_.secrets, name, &policy::SecretGrant::variable);
  if (secret == profile_.secrets.end()) {
    secret = profile_.secrets.insert(secret, {.variable = name,
                                              .source = login.source,
                                              .hosts = {host_pattern_of(endpoint)},
                                              .header = login.header,
                                              .origin = reads.at(0).origin});
    secret->source.finder = finder_of(first);
    // A project's own settings may refer to the user's variable too.
    if (user_.variable(login.source.words).text == first.secret)
      secret->alias = login.source.words[0];
  }
  secret->scope.insert(secret->scope.end(), reads.begin(), reads.end());
  return name;
}

// It reads all the settings again, so that a token counts only while they pair it with this URL.
std::shared_ptr<const policy::SecretSource::Finder> Registries::finder_of(
    const Found& wanted) const {
  return std::make_shared<const policy::SecretSource::Finder>(
      [host = user_.host,
       written = policy::Policy{.passed_variables = user_.context.written.passed_variables,
                                .set_variables = user_.context.written.set_variables},
       project = user_.project, name = user_.context.name, kind = kind_, fit = fit_,
       url = wanted.url, source = wanted.source]() -> Result<std::string> {
        policy::Policy profile;
        Strings notices;
        const policy::ProfileContext context{name, written, nullptr, notices};
        const UserSetup user{host, project, context};
        Registries again(profile, user, kind, fit);
        TRY(fit(again));
        const auto found = std::ranges::find_if(again.found_, [&](const Found& other) {
          return other.url == url && other.source == source;
        });
        return found == again.found_.end() ? "" : found->secret;
      });
}

Strings ini_lines(const UserFile& file) {
  return split(replace_all(file.text, "\u00a0", " "), '\n');
}

policy::SecretSource file_source(const std::string& path, const std::string& field) {
  return {policy::SecretSource::Kind::kFile, {path}, field};
}

policy::SecretSource variable_source(const std::string& name) {
  return {policy::SecretSource::Kind::kVariable, {name}};
}

}  // namespace redoubt::profiles
