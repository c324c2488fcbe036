#include "net/key_shapes.h"

#include <algorithm>

#include "base/text.h"

namespace redoubt::net {
namespace {

// Longer ones first. Guessing at prefixes would give away a part of some keys.
constexpr std::string_view kPrefixes[] = {"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-admin01-",
                                          "sk-ant-",       "sk-proj-",      "sk-svcacct-",
                                          "sk-or-v1-",     "sk-",           "github_pat_",
                                          "ghp_",          "gho_",          "ghu_",
                                          "ghs_",          "glpat-",        "npm_",
                                          "pypi-",         "hf_",           "xoxb-",
                                          "xoxp-",         "sk_live_",      "sk_test_",
                                          "rk_live_",      "AIza",          "AKIA",
                                          "ASIA",          "ya29."};
constexpr size_t kLeastAfterPrefix = 8;
constexpr size_t kShortestKey = 20;
constexpr size_t kShortestPassword = 6;

constexpr std::string_view kCredentialWords[] = {
    "KEY",        "APIKEY",      "PAT",  "PASS",          "PASSWD", "PASSPHRASE",
    "CREDENTIAL", "CREDENTIALS", "AUTH", "AUTHORIZATION", "COOKIE"};
constexpr std::string_view kCredentialEndings[] = {"TOKEN", "SECRET", "PASSWORD"};
// A variable with one of these suffixes describes a credential, and does not contain one.
constexpr std::string_view kHarmlessEndings[] = {
    "FILE", "PATH", "DIR",  "URL",    "URI",      "HOST",   "ENDPOINT", "NAME",
    "ID",   "TYPE", "MODE", "METHOD", "PROVIDER", "HELPER", "SOCK",     "USER"};

bool has_url_password(std::string_view value) {
  const size_t at = value.find("://");
  if (at == std::string_view::npos) return false;
  const Halves login = cut(cut(value.substr(at + 3), '/').before, '@');
  return login.found &&
         (!cut(login.before, ':').after.empty() || has_credential_shape(login.before));
}

bool is_credential_name(std::string_view variable) {
  const Strings words = split(upper_case(variable), '_');
  if (words.empty() || contains(kHarmlessEndings, words.back()) || contains(words, "PUBLIC"))
    return false;
  return std::ranges::any_of(words, [](const std::string& word) {
    const auto ends_word = [&](std::string_view ending) { return word.ends_with(ending); };
    return contains(kCredentialWords, word) || std::ranges::any_of(kCredentialEndings, ends_word);
  });
}

}  // namespace

SecretRole role_of(std::string_view variable) {
  if (variable == kAwsKeyIdName) return SecretRole::kAwsKeyId;
  if (variable == kAwsSigningKeyName) return SecretRole::kAwsSigningKey;
  return variable == kAwsSessionTokenName ? SecretRole::kAwsSessionToken : SecretRole::kToken;
}

std::string_view known_key_prefix(std::string_view text) {
  for (const std::string_view prefix : kPrefixes) {
    if (text.starts_with(prefix) && text.size() >= prefix.size() + kLeastAfterPrefix) return prefix;
  }
  return {};
}

bool has_credential_shape(std::string_view value) {
  value = trim(value);
  const bool is_one_long_word = value.size() >= kShortestKey && !has_text(value, " ");
  const bool is_web_token = value.starts_with("eyJ") && std::ranges::count(value, '.') == 2;
  return (is_one_long_word && (is_web_token || !known_key_prefix(value).empty())) ||
         has_text(value, "PRIVATE KEY-----") || value.starts_with("Bearer ") ||
         has_url_password(value);
}

bool looks_like_credential(std::string_view variable, std::string_view value) {
  if (has_credential_shape(value)) return true;
  const bool is_path = (value.starts_with('/') && has_text(value.substr(1), "/") &&
                        value.find_first_of("+=") == std::string_view::npos &&
                        lower_case(value.substr(0, 4)) == value.substr(0, 4)) ||
                       value.starts_with("~/") || value.starts_with("./");
  return is_credential_name(variable) && value.size() >= kShortestPassword && !is_path;
}

bool is_filler_password(std::string_view password) {
  constexpr std::string_view kFillers[] = {"", "x", "X", "x-oauth-basic", "api_token"};
  return contains(kFillers, password);
}

bool is_plain_user_name(std::string_view name) {
  constexpr size_t kLongestUserName = 30;
  constexpr size_t kLongestMailAddress = 64;
  return !has_credential_shape(name) &&
         name.size() <= (has_text(name, "@") ? kLongestMailAddress : kLongestUserName);
}

}  // namespace redoubt::net
