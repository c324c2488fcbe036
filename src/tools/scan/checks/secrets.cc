#include "tools/scan/checks/secrets.h"

#include <algorithm>

#include "net/key_shapes.h"
#include "tools/scan/syntax/variables.h"

namespace redoubt::scan {
namespace {

constexpr std::string_view kPlaceholders =
    "none null true false yes no empty unset unused dummy placeholder redacted todo token key "
    "required optional disabled enabled string ollama lm-studio not-needed";
constexpr std::string_view kDefaultPasswords =
    "password passwd pass secret admin root postgres mysql mariadb redis mongo guest user test dev "
    "example changeme change-me change_me changeit minioadmin minio123 123456 12345678 admin123 "
    "password123 wordpress";
// Before KEY, these make it a secret whatever its value. A cache or a sort has a key too.
constexpr std::string_view kKindsOfKey =
    "API SECRET PRIVATE ACCESS MASTER SIGNING ENCRYPTION AUTH LICENSE ADMIN JWT DEPLOY ROLE";

Strings words_of_name(std::string_view name) {
  std::string spelled = upper_case(name);
  std::ranges::replace_if(spelled, [](char byte) { return !is_alphanumeric(byte); }, '_');
  Strings words = split(spelled, '_');
  while (words.size() > 1 && (parse_unsigned(words.back()) ||
                              is_one_of(words.back(), "BASE VALUE B64 BASE64 PROD DEV STAGING")))
    words.pop_back();
  return words;
}

// Runs of the characters that keys are made of.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  for (size_t at = 0, start = 0; at <= text.size(); ++at) {
    if (at < text.size() &&
        (is_alphanumeric(text[at]) || contains(std::string_view("-_."), text[at])))
      continue;
    if (at - start >= 12) tokens.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return tokens;
}

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != text.npos;
}

bool is_placeholder(std::string_view value) {
  const std::string lower = lower_case(value);
  return lower.empty() || is_one_of(lower, kPlaceholders) || lower.starts_with('<') ||
         lower.starts_with('[') || lower.starts_with("__") || lower.ends_with("here") ||
         has_any_of(lower,
                    "your_ your- yourapi replace_ replace- replaceme insert_ ... *** xxxxxx") ||
         lower.starts_with("your ") || lower.find_first_not_of("x-") == lower.npos;
}

// A name such as hf_hub_download_timeout starts as a key does, but has no digits or capitals.
bool is_known_key(std::string_view token) {
  const std::string_view rest = token.substr(net::known_key_prefix(token).size());
  const bool is_varied =
      has_digit(rest) || lower_case(rest) != rest || token.starts_with("sk-ant-");
  const bool is_word = token.starts_with("ASIA") && has_any_of(token, "_ -");
  return net::has_credential_shape(token) && is_varied && !is_word && !is_placeholder(token);
}

std::string_view password_in_url(std::string_view text) {
  const size_t start = text.find("://");
  if (start == text.npos) return {};
  const std::string_view authority = cut(cut(text.substr(start + 3), '/').before, ' ').before;
  const size_t at = authority.rfind('@');
  return at == text.npos ? "" : cut(authority.substr(0, at), ':').after;
}

// A bare KEY needs a value that looks random.
bool fits_name(std::string_view name, std::string_view value) {
  const Strings words = words_of_name(name);
  const bool is_vague = is_one_of(words.back(), "AUTH CREDENTIALS CREDENTIAL COOKIE KEYS") ||
                        (words.back() == "KEY" &&
                         (words.size() < 2 || !is_one_of(words[words.size() - 2], kKindsOfKey)));
  if (is_vague &&
      (value.size() < 12 || !has_digit(value) || has_any_of(value, ": ,") || contains(value, ' ')))
    return false;
  const bool is_file = !has_digit(value.substr(value.size() - std::min<size_t>(value.size(), 4))) &&
                       has_any_of(value.substr(value.size() - std::min<size_t>(value.size(), 5)),
                                  ".json .pem .key .txt .crt");
  return !is_file && !has_text(value, "://") && net::looks_like_credential("PASSWORD", value);
}

// Returns whether the value was reported as a secret.
bool report_value(std::string_view name, std::string_view secret, size_t line, Findings& findings) {
  if (is_reference(secret) || is_placeholder(secret)) return false;
  if (is_one_of(lower_case(secret), kDefaultPasswords)) {
    findings.add("default-password", line,
                 name.empty() ? "has a well-known password" : "has a well-known password in {}",
                 name);
    return true;
  }
  findings.keep_secret(secret);
  findings.add("secret-in-file", line,
               name.empty() ? "has a secret written out" : "has a secret written out in {}", name);
  return true;
}

// NAME=VALUE within a query or a connection string.
bool report_parameters(std::string_view name, const Word& value, Findings& findings) {
  bool found = false;
  std::string_view rest = value.text;
  for (size_t at = 0; (at = rest.find_first_of("?&;")) != rest.npos;) {
    rest.remove_prefix(at + 1);
    const Halves pair = cut(rest.substr(0, rest.find_first_of("?&; \n")), '=');
    if (pair.found && is_secret_name(pair.before) && fits_name(pair.before, pair.after))
      found = report_value(name, pair.after, value.line, findings) || found;
  }
  return found;
}

}  // namespace

bool is_secret_name(std::string_view name) {
  const Strings words = name.size() > 256 ? Strings() : words_of_name(name);
  if (words.empty() || has_any_of(words[0], "GPG PGP EXISTING")) return false;
  for (const std::string& word : words) {
    if (is_one_of(word,
                  "PUBLIC PUBLISHABLE PUB ANON SITE ALLOW ENABLE DISABLE USE REQUIRE EXISTING"))
      return false;
  }
  const std::string& last = words.back();
  // In a cluster, these are the names of objects.
  if (last == "SECRET" && words.size() > 1 &&
      is_one_of(words[words.size() - 2], "TLS SSL CA CERT CERTIFICATE PULL"))
    return false;
  return is_one_of(last,
                   "KEY KEYS PAT PASS PASSWD PASSPHRASE AUTH AUTHORIZATION CREDENTIAL CREDENTIALS "
                   "COOKIE") ||
         (last == "PWD" && words.size() > 1) || last.ends_with("TOKEN") ||
         last.ends_with("SECRET") || last.ends_with("PASSWORD") || last.ends_with("APIKEY") ||
         last.ends_with("ACCESSKEY") || last.ends_with("SECRETKEY") || last == "REQUIREPASS";
}

bool is_reference(std::string_view value) {
  const bool is_variable = value.starts_with('$') && reference_length(value) == value.size();
  return is_variable ||
         has_any_of(value, "${ $( {{ {env: {file: op:// ENC[ arn:aws vault: !secret") ||
         (value.starts_with('%') && value.ends_with('%'));
}

void check_for_secret(std::string_view name, const Word& value, Findings& findings) {
  std::string_view text = trim(value.text);
  if (text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0])
    text = text.substr(1, text.size() - 2);
  bool found = false;
  for (const std::string_view token : tokens_of(text))
    found = (is_known_key(token) && report_value(name, token, value.line, findings)) || found;
  if (has_text(text, "PRIVATE KEY-----") && text.size() > 80)
    found = report_value(name, "PRIVATE KEY-----", value.line, findings) || found;
  found = report_value(name, password_in_url(text), value.line, findings) || found;
  if (report_parameters(name, value, findings) || found || !is_secret_name(name)) return;

  const Halves scheme = cut(text, ' ');
  if (is_one_of(lower_case(scheme.before), "bearer basic token")) text = scheme.after;
  if (is_one_of(lower_case(text), kDefaultPasswords) || fits_name(name, text))
    report_value(name, text, value.line, findings);
}

bool may_contain_a_key(std::string_view text) {
  // No name or path that is worth showing has these, and a login or a pasted key does.
  if (has_any_of(text, "= ? ://")) return true;
  if (const size_t at = text.find('@'); at != text.npos && has_text(text.substr(0, at), ":"))
    return true;
  for (const std::string_view token : tokens_of(text)) {
    for (size_t at = 0; at < token.size(); ++at) {
      if ((at == 0 || !is_alphanumeric(token[at - 1])) && is_known_key(token.substr(at)))
        return true;
    }
    size_t run = 0;
    for (size_t at = 0; at < token.size(); ++at) {
      run = is_alphanumeric(token[at]) ? run + 1 : 0;
      if (run >= 20 && has_digit(token.substr(at + 1 - run, run))) return true;
    }
  }
  return false;
}

}  // namespace redoubt::scan
