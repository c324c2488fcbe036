#include "workspace/hiding/token_search.h"

#include <algorithm>
#include <array>

#include "net/key_shapes.h"
#include "workspace/hiding/secret_words.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kShortestToken = 20;
constexpr size_t kShortestEncodedKey = 44;
constexpr size_t kAwsSecretLength = 40;

// Beside those of known_key_prefix, which are the ones that redoubt also brokers.
constexpr std::string_view kTokenPrefixes[] = {
    "ghr_",     "gldt-",     "glrt-",     "glptt-",
    "xoxa-",    "xoxr-",     "xoxs-",     "xapp-",
    "whsec_",   "rk_test_",  "SG.",       "GOCSPX-",
    "dop_v1_",  "doo_v1_",   "shpat_",    "shpss_",
    "hvs.",     "dckr_pat_", "gsk_",      "xai-",
    "pplx-",    "r8_",       "sbp_",      "sb_secret_",
    "lin_api_", "ntn_",      "PMAK-",     "glsa_",
    "dp.st.",   "dp.pt.",    "tskey-",    "sntrys_",
    "nfp_",     "pul-",      "figd_",     "sq0atp-",
    "sq0csp-",  "ATATT3",    "rubygems_", "xkeysib-",
    "lsv2_",    "tvly-",     "pscale_",   "AGE-SECRET-KEY-1"};
// In base64: the first line of a PKCS #8, RSA, EC or OpenSSH key, and of a service account's file.
constexpr std::string_view kEncodedKeyStarts[] = {
    "LS0tLS1CRUdJTiBQUklWQVRF", "LS0tLS1CRUdJTiBSU0EgUFJJ", "LS0tLS1CRUdJTiBFQyBQUklW",
    "LS0tLS1CRUdJTiBPUEVOU1NI", "ewogICJ0eXBlIjogInNlcnZpY2VfYWNjb3VudC"};
// Whoever has such a URL can post to it.
constexpr std::string_view kWebhooks[] = {"hooks.slack.com/services/", "discord.com/api/webhooks/",
                                          "discordapp.com/api/webhooks/"};

using ByteSet = std::array<bool, 256>;

constexpr ByteSet alphanumerics_and(std::string_view others) {
  ByteSet set{};
  for (size_t byte = 0; byte < set.size(); ++byte) {
    set[byte] = (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
  }
  for (const char byte : others) set[static_cast<unsigned char>(byte)] = true;
  return set;
}

constexpr ByteSet kTokenBytes = alphanumerics_and("_-.");
constexpr ByteSet kBase64Bytes = alphanumerics_and("+/");
constexpr ByteSet kPaddedBase64Bytes = alphanumerics_and("+/=");
constexpr ByteSet kUrlPathBytes = alphanumerics_and("_-/");
constexpr ByteSet kAuthorityBytes = alphanumerics_and("_-.~%!$&*+=:@^#?;(){}");

std::string_view leading_run(std::string_view text, const ByteSet& set) {
  size_t end = 0;
  while (end < text.size() && set[static_cast<unsigned char>(text[end])]) ++end;
  return text.substr(0, end);
}

// Visits each run of at least `least` bytes of a set. It looks backwards from the last byte of
// where a run could be, so one byte outside the set rules out all the places before it.
template <typename Visit>
void for_each_long_run(std::string_view text, const ByteSet& set, size_t least, Visit visit) {
  for (size_t start = 0; start + least <= text.size();) {
    size_t at = start + least;
    while (at > start && set[static_cast<unsigned char>(text[at - 1])]) --at;
    if (at > start) {
      start = at;
      continue;
    }
    const size_t length = leading_run(text.substr(start), set).size();
    visit(start, length);
    start += length + 1;
  }
}

bool is_aws_key_id(std::string_view word) {
  return word.size() == 20 && (word.starts_with("AKIA") || word.starts_with("ASIA")) &&
         word.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == std::string_view::npos &&
         classify_value(word) != SecretValue::kNone;
}

bool is_provider_token(std::string_view word) {
  std::string_view prefix = net::known_key_prefix(word);
  for (const std::string_view other : kTokenPrefixes) {
    if (word[0] == other[0] && word.starts_with(other)) prefix = other;
  }
  if (prefix.empty() || prefix == "AKIA" || prefix == "ASIA") return false;
  if (prefix == "AIza" && word.size() != 39) return false;
  return is_random_text(word.substr(prefix.size()));
}

// As people invent them for tests: "sk-not-real-4f9a...", or GitHub's prefix with too little after
// it.
bool looks_invented(std::string_view token) {
  const std::string_view body = token.substr(net::known_key_prefix(token).size());
  const size_t words_end = body.find_first_not_of("abcdefghijklmnopqrstuvwxyz-");
  return (token.starts_with("gh") && token.size() < 40) ||
         (body.size() < token.size() && std::ranges::count(body.substr(0, words_end), '-') >= 2);
}

bool is_signed_web_token(std::string_view word) {
  return word.starts_with("eyJ") && std::ranges::count(word, '.') == 2 &&
         is_random_text(word.substr(word.rfind('.')));
}

void find_prefixed_tokens(std::string_view text, FileRole role, SecretSpans& found) {
  bool has_aws_key_id = false;
  for_each_long_run(text, kTokenBytes, kShortestToken, [&](size_t start, size_t length) {
    // The letter of an escape such as \n is no part of the word.
    const size_t escape = start > 0 && text[start - 1] == '\\' && text[start] == 'n' ? 1 : 0;
    std::string_view word = text.substr(start + escape, length - escape);
    if (word.ends_with('.')) word.remove_suffix(1);
    const auto starts_word = [&](std::string_view head) { return word.starts_with(head); };
    if (is_provider_token(word)) {
      found.push_back(
          {.text = word, .is_certain = role >= FileRole::kData || !looks_invented(word)});
    } else if (is_aws_key_id(word)) {
      has_aws_key_id = true;
      found.push_back({.text = word, .is_certain = false});
    } else if (is_signed_web_token(word)) {
      // In source and logs, most are examples or have expired.
      found.push_back({.text = word, .is_certain = role >= FileRole::kData});
    } else if (length >= kShortestEncodedKey &&
               std::ranges::any_of(kEncodedKeyStarts, starts_word)) {
      found.push_back({.text = leading_run(text.substr(start + escape), kPaddedBase64Bytes),
                       .replacement = kHiddenValueInBase64,
                       .is_certain = role > FileRole::kSample});
    }
  });
  if (!has_aws_key_id) return;
  // An AWS secret has no prefix, but is kept beside its id. A git commit's id is as long.
  for_each_long_run(text, kBase64Bytes, kAwsSecretLength, [&](size_t start, size_t length) {
    const std::string_view word = text.substr(start, length);
    if (length == kAwsSecretLength && lower_case(word) != word && is_random_text(word))
      found.push_back({.text = word});
  });
}

// A program that only handles keys has the two marker lines, and no key between them.
void find_private_keys(std::string_view text, FileRole role, SecretSpans& found) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  constexpr std::string_view kDashes = "-----";
  // A settings file has no reason to spell out the markers but a key, however it is wrapped.
  const size_t shortest_line = role >= FileRole::kData ? 16 : 40;
  for (size_t at = 0; (at = text.find(kBegin, at)) != std::string_view::npos;) {
    const size_t begin = at;
    at += kBegin.size();
    const std::string_view head = text.substr(at, 40);
    const std::string_view label = head.substr(0, head.find(kDashes));
    if (label == head || (!has_text(label, "PRIVATE KEY") && !has_text(label, "Static key")))
      continue;
    at += label.size() + kDashes.size();
    const size_t next = std::min(text.find(kDashes, at), text.size());
    const std::string_view body = text.substr(at, next - at);
    size_t key_end = 0;
    for_each_long_run(body, kPaddedBase64Bytes, shortest_line, [&](size_t start, size_t length) {
      if ((key_end > 0 || start < 200) && is_random_text(body.substr(start, length)))
        key_end = start + length;
    });
    if (key_end == 0) continue;
    const std::string closing = concat("-----END ", label, kDashes);
    at = text.substr(next).starts_with(closing) ? next + closing.size() : next;
    found.push_back(
        {.text = text.substr(begin, at - begin), .is_certain = role > FileRole::kSample});
  }
}

// As documentation and tests have them: localhost, "host", example.com, a.test.
bool is_made_up_host(std::string_view authority) {
  const std::string_view host = cut(authority, ':').before;
  return !has_text(host, ".") || has_text(host, "example") || host.starts_with("127.") ||
         is_listed("test invalid localhost", host.substr(host.rfind('.') + 1));
}

void find_url_secrets(std::string_view text, FileRole role, SecretSpans& found) {
  for (size_t at = 0; (at = text.find("://", at)) != std::string_view::npos;) {
    at += 3;
    const std::string_view rest = text.substr(at);
    for (const std::string_view webhook : kWebhooks) {
      if (!rest.starts_with(webhook)) continue;
      const std::string_view path = leading_run(rest.substr(webhook.size()), kUrlPathBytes);
      if (is_random_text(path.substr(path.rfind('/') + 1))) found.push_back({.text = path});
    }
    const std::string_view authority = leading_run(rest, kAuthorityBytes);
    const size_t login_end = authority.rfind('@');
    if (login_end == std::string_view::npos) continue;
    const Halves login = cut(authority.substr(0, login_end), ':');
    const std::string_view secret = login.after.empty() ? login.before : login.after;
    const SecretValue value = classify_value(secret);
    if (value < (login.after.empty() ? SecretValue::kRandom : SecretValue::kWord)) continue;
    const bool is_certain =
        role >= FileRole::kSettings ||
        (value >= SecretValue::kPasswordLike &&
         (role == FileRole::kData || (role == FileRole::kText && !login.after.empty() &&
                                      !is_made_up_host(authority.substr(login_end + 1)))));
    found.push_back({.text = secret, .is_certain = is_certain && login.before != login.after});
  }
}

}  // namespace

SecretSpans find_tokens(std::string_view text, FileRole role) {
  SecretSpans found;
  find_prefixed_tokens(text, role, found);
  find_private_keys(text, role, found);
  find_url_secrets(text, role, found);
  return found;
}

}  // namespace redoubt::workspace
