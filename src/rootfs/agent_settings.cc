#include "rootfs/agent_settings.h"

#include <algorithm>

#include "base/glob.h"
#include "net/key_shapes.h"
#include "rootfs/trust_store.h"

namespace redoubt::rootfs {
namespace {

constexpr std::string_view kCredentialWords[] = {
    "apikey", "token", "tokens", "secret",        "secrets", "password",   "passwd",     "pass",
    "auth",   "oauth", "bearer", "authorization", "cookie",  "credential", "credentials"};
constexpr std::string_view kCapitalsAndDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr size_t kShortestToken = 20;
constexpr size_t kLongestHarmlessNumber = 9;
// Variables whose values are names or choices. In any other, even a plain word could be a password.
constexpr std::string_view kHarmlessVariables[] = {
    "CLAUDE_*",   "*MODEL*",  "*_LEVEL", "*_MODE",  "*_ENV", "*_REGION", "*_EXPORTER",
    "*_PROTOCOL", "*_FORMAT", "*_LOG",   "DEBUG",   "LANG",  "LC_*",     "TZ",
    "EDITOR",     "VISUAL",   "PAGER",   "*_PAGER", "SHELL", "TERM",     "*_BETAS"};
constexpr std::string_view kSwitchWords[] = {"true", "false", "yes", "no", "on", "off", "auto"};
constexpr std::string_view kPermissionWords[] = {"allow", "ask", "deny"};
// Codex's digests of a trusted hook and of a marketplace's commit, which only look like tokens.
constexpr std::string_view kDigestKeys[] = {"trusted_hash", "trusted_content_hash",
                                            "last_revision"};
// A profile brokers or sets these itself.
constexpr std::string_view kLeftToProfiles[] = {
    "ANTHROPIC_API_KEY",  "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
    "ANTHROPIC_BASE_URL", "apiKeyHelper",         "experimental_bearer_token"};

bool is_digit(char byte) {
  return byte >= '0' && byte <= '9';
}

// "apiKey", "API_KEY" and "--api-key" all give "api" and "key".
Strings words_of(std::string_view name) {
  std::string spaced;
  char last = 0;
  for (const char byte : name) {
    if (last >= 'a' && last <= 'z' && byte >= 'A' && byte <= 'Z') spaced += ' ';
    spaced += is_alphanumeric(byte) ? byte : ' ';
    last = byte;
  }
  return split(lower_case(spaced), ' ');
}

bool names_credential(std::string_view name) {
  const Strings words = words_of(name);
  return std::ranges::any_of(words, [&](const std::string& word) {
    return contains(kCredentialWords, word) || (word == "key" && words.size() > 1);
  });
}

bool is_credential_flag(std::string_view word) {
  return word.starts_with('-') && !has_text(word, "=") &&
         (names_credential(word) || word == "--key");
}

// A long run of letters and digits, as keys have and words do not.
bool has_token(std::string_view text) {
  size_t letters = 0;
  size_t digits = 0;
  for (const char byte : text) {
    if (!is_alphanumeric(byte)) letters = digits = 0;
    if (is_alphanumeric(byte)) ++(is_digit(byte) ? digits : letters);
    if (letters > 0 && digits > 0 && letters + digits >= kShortestToken) return true;
  }
  return false;
}

// Of a command or a URL.
bool carries_credential(std::string_view text) {
  const Strings words = split(text, ' ');
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const bool is_last = i + 1 == words.size();
    if (const size_t scheme = word.find("://"); scheme != std::string_view::npos) {
      if (has_text(cut(word.substr(scheme + 3), '/').before, "@") || has_text(word, "?"))
        return true;
    }
    const Halves assignment = cut(word, '=');
    if (assignment.found && names_credential(assignment.before)) return true;
    const bool is_header = word.ends_with(':') && names_credential(word);
    if (!is_last && (is_header || is_credential_flag(word))) return true;
  }
  return has_token(text);
}

// A number, a flag or a null.
bool is_plain(const JsonValue& value) {
  return !value.is_text() && !value.is_array() && !value.is_object();
}

// "${NAME}", "Bearer ${NAME}" or opencode's "{env:NAME}", which only says where to look.
bool is_only_reference(std::string_view value) {
  if (value.starts_with("Bearer ")) value.remove_prefix(std::string_view("Bearer ").size());
  constexpr std::string_view kOpening = "{env:";
  if (value.starts_with(kOpening))
    return is_only_reference(concat("${", value.substr(kOpening.size())));
  if (!value.starts_with('$')) return false;
  const bool has_braces = value.starts_with("${") && value.ends_with('}');
  const std::string_view name = has_braces ? value.substr(2, value.size() - 3) : value.substr(1);
  return !name.empty() && name.find_first_not_of(kCapitalsAndDigits) == std::string_view::npos;
}

bool is_harmless_variable(const JsonValue& entry) {
  const std::string& value = entry.scalar();
  // The host's proxy and CA settings would cut the sandbox off from its gateway.
  if (!entry.items().empty() || contains(kLeftToProfiles, entry.key()) ||
      is_trust_variable(entry.key()) || upper_case(entry.key()).ends_with("_PROXY"))
    return false;
  if (value.empty() || is_only_reference(value) || contains(kSwitchWords, lower_case(value)))
    return true;
  // MAX_THINKING_TOKENS is a count, and DB_PASS may be digits.
  if (value.size() <= kLongestHarmlessNumber && std::ranges::all_of(value, is_digit))
    return !names_credential(replace_all(entry.key(), "TOKENS", "")) &&
           !entry.key().ends_with("PIN") && !net::looks_like_credential(entry.key(), value);
  if (names_credential(entry.key()) || net::looks_like_credential(entry.key(), value) ||
      carries_credential(value))
    return false;
  const auto fits = [&](std::string_view pattern) { return glob_matches(pattern, entry.key()); };
  // Only a URL without a path, since a webhook's has its secret there.
  const size_t scheme = value.find("://");
  if (scheme != std::string::npos)
    return cut(std::string_view(value).substr(scheme + 3), '/').after.empty();
  return value.starts_with('/') || value.starts_with("~/") || value.starts_with("./") ||
         std::ranges::any_of(kHarmlessVariables, fits);
}

bool is_credential(const JsonValue& member, SettingsRole role) {
  const Strings words = words_of(member.key());
  if (member.is_text()) {
    // As in env_key = "OPENAI_API_KEY", which only says where to look.
    const bool refers = contains(words, "env") && words.size() > 1 &&
                        member.scalar().find_first_not_of(kCapitalsAndDigits) == std::string::npos;
    // As in "secrets/**": "deny", which is a permission.
    if (contains(kPermissionWords, member.scalar())) return false;
    if (!refers && !is_only_reference(member.scalar()) && names_credential(member.key()))
      return true;
  }
  if (is_plain(member) || role == SettingsRole::kData) return false;
  // A table named "auth" mostly says how to log in, so it is judged member by member. One with a
  // command fetches a key, which only the host may do.
  if (member.is_object() && member.key() == "auth") return member["command"].exists();
  // Without its command a hook is invalid, and an agent may then ignore the whole file.
  if (carries_credential(member["command"].scalar())) return true;
  return !member.is_text() && names_credential(member.key());
}

class CredentialRemover {
 public:
  explicit CredentialRemover(SettingsRole role) : role_(role) {}

  void clean(JsonValue& setting, const std::string& place) {
    std::vector<JsonValue> kept;
    bool follows_flag = false;
    for (JsonValue& item : setting.mutable_items()) {
      const bool is_member = setting.is_object();
      const std::string name =
          is_member ? concat(place, place.empty() ? "" : ".", item.key()) : place;
      if (is_member && is_table_of_values(item)) {
        if (keep_harmless_values(item, name)) kept.push_back(std::move(item));
        continue;
      }
      const bool is_command =
          role_ == SettingsRole::kSettings && item.is_text() && !contains(kDigestKeys, item.key());
      const bool is_flag = is_command && !is_member && is_credential_flag(item.scalar());
      if (std::exchange(follows_flag, is_flag) || is_flag ||
          (is_command && carries_credential(item.scalar())) ||
          ((is_member || item.is_object()) && is_credential(item, role_))) {
        // A profile runs the command beneath "auth" itself.
        if (item.key() != "auth" || !item["command"].exists()) note(name, item.key());
        continue;
      }
      clean(item, name);
      kept.push_back(std::move(item));
    }
    setting.mutable_items() = std::move(kept);
  }

  bool has_removed() const { return has_removed_; }
  const Strings& names() const { return names_; }

 private:
  bool is_table_of_values(const JsonValue& member) const {
    return role_ == SettingsRole::kSettings && !is_plain(member) &&
           (member.key() == "env" || member.key() == "environment" ||
            contains(words_of(member.key()), "headers"));
  }

  // Returns whether any is left.
  bool keep_harmless_values(JsonValue& table, const std::string& place) {
    if (!table.is_object()) {
      note(place, table.key());
      return false;
    }
    std::erase_if(table.mutable_items(), [&](const JsonValue& entry) {
      // Codex's env_http_headers has the names of variables.
      const bool is_name =
          table.key().starts_with("env_") && is_only_reference("$" + entry.scalar());
      if (is_name || is_harmless_variable(entry)) return false;
      note(concat(place, ".", entry.key()), entry.key());
      return true;
    });
    return !table.items().empty();
  }

  void note(const std::string& name, const std::string& key) {
    has_removed_ = true;
    // The profile opencode brokers each provider's key, or names the provider as left out.
    if (name.starts_with("provider.") && name.ends_with(".options.apiKey")) return;
    if (!contains(kLeftToProfiles, key) && !contains(names_, name)) names_.push_back(name);
  }

  SettingsRole role_;
  bool has_removed_ = false;
  Strings names_;
};

}  // namespace

Strings remove_credentials(JsonValue& settings, SettingsRole role) {
  CredentialRemover remover(role);
  remover.clean(settings, "");
  return remover.names();
}

std::string removal_notice(std::string_view file, const Strings& removed) {
  return concat(
      file,
      " comes in without these settings, which may contain a credential or suit only the host: ",
      join(removed, ", "), "; give a value with --env, or a key with --secret");
}

Result<CleanSettings> without_credentials(const std::string& path, std::string_view content,
                                          SettingsRole role) {
  if (!is_settings_file(path)) return CleanSettings{std::string(content)};
  Result<JsonValue> settings = parse_settings(path, content);
  CredentialRemover remover(role);
  if (settings) remover.clean(*settings, "");
  if (role == SettingsRole::kData && !remover.has_removed())
    return CleanSettings{std::string(content)};
  if (!settings) return Failure(settings.error());
  return CleanSettings{format_settings(path, *settings), remover.names()};
}

}  // namespace redoubt::rootfs
