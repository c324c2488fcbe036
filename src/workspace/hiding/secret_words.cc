#include "workspace/hiding/secret_words.h"

#include <algorithm>
#include <span>

namespace redoubt::workspace {
namespace {

// Names are matched by their ends, so that PGPASSWORD and authtoken count.
constexpr std::string_view kPasswordEndings[] = {"password",    "passwd",    "passphrase",
                                                 "requirepass", "storepass", "masterauth"};
constexpr std::string_view kTokenEndings[] = {"secret",    "token",     "apikey",
                                              "secretkey", "accesskey", "privatekey"};
constexpr std::string_view kPasswordWords = "pass pwd pw psk passwords";
constexpr std::string_view kTokenWords = "auth authorization credential credentials pat secrets";
constexpr std::string_view kKeyWords = "key keys tokens salt pepper cookie session sessionid sig";
// Before "key", these make it a secret.
constexpr std::string_view kSecretKeyKinds =
    "api secret access private account signing encryption master license app application client "
    "auth subscription shared preshared service admin role consumer jwt hmac";
// Before "key" or "token", these make it none.
constexpr std::string_view kPublicKinds =
    "public pub publishable site cache partition sort primary foreign row idempotency page next "
    "continuation sync csrf xsrf host gpg";
// These follow a secret's name and leave it one: secret_key_base, client-key-data.
constexpr std::string_view kNeutralEndings =
    "base data value b64 base64 hex prod production dev staging live test old new";
constexpr std::string_view kHarmlessNameEndings =
    "file path dir url uri host hostname server endpoint name namespace id type kind mode method "
    "provider user username login email region version port domain bucket database db image "
    "algorithm hash digest checksum sha fingerprint description arn ref date at";
constexpr std::string_view kNameHints[] = {"pass",   "pw",     "psk",     "secret", "token",
                                           "key",    "auth",   "cred",    "pat",    "salt",
                                           "pepper", "cookie", "session", "sig"};

constexpr std::string_view kMadeUpSigns[] = {
    "example",   "sample",    "dummy",    "fake",          "placeholder", "changeme",
    "change_me", "change-me", "changeit", "your",          "redact",      "replace",
    "xxxx",      "****",      "....",     "redoubt-hidden"};
constexpr std::string_view kCountingSigns[] = {"123456", "abcdef", "000000", "aaaaaa", "deadbeef"};
constexpr std::string_view kReferenceSigns[] = {"${", "{{", "$(", "%(", "#{", "<%", "://", "::"};
// Hashes, ciphertext, paths, versions, and look-ups in a store of secrets.
constexpr std::string_view kHarmlessStarts[] = {"$2a$",
                                                "$2b$",
                                                "$2y$",
                                                "$argon",
                                                "$1$",
                                                "$5$",
                                                "$6$",
                                                "$y$",
                                                "$apr1$",
                                                "pbkdf2",
                                                "sha1-",
                                                "sha256",
                                                "sha384",
                                                "sha512",
                                                "enc[",
                                                "enc(",
                                                "{cipher}",
                                                "vault:",
                                                "arn:",
                                                "env:",
                                                "env.",
                                                "var.",
                                                "local.",
                                                "data.",
                                                "file:",
                                                "./",
                                                "../",
                                                "~/",
                                                "pk_live_",
                                                "pk_test_",
                                                "$ansible_vault",
                                                "cmvkb3vidc1oawrkzw4="};
constexpr std::string_view kDefaultValues =
    "true false yes no on off null none nil undefined empty required optional string str text "
    "password passwd pass pwd secret token test testing admin root postgres mysql redis guest "
    "user dev development local default todo tbd foo bar foobar hidden prompt ask inherit write "
    "read minioadmin password1 password123 secret123 test123 admin123 pass123 abc123 123456 "
    "12345678";

bool is_digit_byte(char byte) {
  return byte >= '0' && byte <= '9';
}
bool is_lower_byte(char byte) {
  return byte >= 'a' && byte <= 'z';
}
bool is_upper_byte(char byte) {
  return byte >= 'A' && byte <= 'Z';
}

bool has_any_sign(std::string_view text, std::span<const std::string_view> signs) {
  return std::ranges::any_of(signs, [&](std::string_view sign) { return has_text(text, sign); });
}

bool has_any_ending(std::string_view text, std::span<const std::string_view> endings) {
  return std::ranges::any_of(endings, [&](std::string_view end) { return text.ends_with(end); });
}

// $NAME, $NAME/path, %NAME%, <name>, {name}, [name], @name@ and __NAME__.
bool is_variable_or_blank(std::string_view value) {
  constexpr std::string_view kBrackets[] = {"<>", "{}", "[]", "%%", "@@", "__", "()"};
  const auto is_of_a_name = [](char byte) {
    return is_upper_byte(byte) || is_lower_byte(byte) || byte == '_' || byte == ':' || byte == '.';
  };
  const std::string_view head = cut(value, '/').before;
  const std::string_view name =
      head.substr(head.empty() ? 0 : 1, head.find_last_not_of("0123456789"));
  return (value[0] == '$' && std::ranges::all_of(name, is_of_a_name)) ||
         std::ranges::any_of(kBrackets, [&](std::string_view pair) {
           return value.front() == pair[0] && value.back() == pair[1];
         });
}

bool is_version_or_path(std::string_view value) {
  const std::string_view number =
      value.substr(std::min(value.find_first_not_of("^~<>=v "), value.size()));
  const Halves major = cut(number, '.');
  if (major.found && parse_unsigned(major.before)) return true;
  return (value[0] == '/' && !is_random_text(value)) || value.substr(1).starts_with(":\\");
}

// Words that are joined as in a name or a host, of which one may be a number: "db-secret-v2".
bool is_joined_words(std::string_view value) {
  const auto is_joint = [](char byte) { return contains(std::string_view("-_./:"), byte); };
  const auto is_plain = [&](char byte) { return is_alphanumeric(byte) || is_joint(byte); };
  if (!std::ranges::all_of(value, is_plain)) return false;
  const auto digits = std::ranges::count_if(value, is_digit_byte);
  const bool has_one_case =
      std::ranges::none_of(value, is_upper_byte) || std::ranges::none_of(value, is_lower_byte);
  return digits == 0 || (has_one_case && digits <= 3 && std::ranges::any_of(value, is_joint));
}

}  // namespace

bool is_listed(std::string_view list, std::string_view word) {
  if (word.empty() || has_text(word, " ")) return false;
  for (size_t at = 0; (at = list.find(word, at)) != std::string_view::npos; ++at) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

Strings words_of_name(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool follows_lower = i > 0 && is_lower_byte(name[i - 1]);
    const bool precedes_lower = i + 1 < name.size() && is_lower_byte(name[i + 1]);
    if (is_upper_byte(name[i]) && (follows_lower || precedes_lower)) spaced += ' ';
    spaced += is_alphanumeric(name[i]) ? name[i] : ' ';
  }
  return split(lower_case(spaced), ' ');
}

bool may_name_a_secret(std::string_view name) {
  for (size_t at = 0; at + 1 < name.size(); ++at) {
    const auto folded = [&](size_t offset) { return static_cast<char>(name[at + offset] | 0x20); };
    for (const std::string_view hint : kNameHints) {
      if (folded(0) == hint[0] && folded(1) == hint[1] &&
          equal_ignoring_case(name.substr(at, hint.size()), hint)) {
        return true;
      }
    }
  }
  return false;
}

SecretName classify_name(std::string_view name) {
  using enum SecretName;
  Strings words = words_of_name(name);
  while (words.size() > 1 &&
         (is_listed(kNeutralEndings, words.back()) || parse_unsigned(words.back()))) {
    words.pop_back();
  }
  if (words.empty()) return kHarmless;
  std::string last = words.back();
  last.erase(last.find_last_not_of("0123456789") + 1);
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  if (has_any_ending(last, kPasswordEndings) || is_listed(kPasswordWords, last)) return kPassword;
  if (before == "secret" && last == "id") return kToken;
  if (is_listed(kHarmlessNameEndings, last) || is_listed(kPublicKinds, before) ||
      contains(words, "public")) {
    return kHarmless;
  }
  if (has_any_ending(last, kTokenEndings) || is_listed(kTokenWords, last)) return kToken;
  if (last.starts_with("key") && is_listed(kKeyWords, last) && is_listed(kSecretKeyKinds, before))
    return kToken;
  return is_listed(kKeyWords, last) ? kKey : kOther;
}

bool is_random_text(std::string_view text) {
  constexpr size_t kShortestRandom = 16;
  size_t length = 0;
  size_t changes = 0;   // between digits, lower case and upper case
  size_t numbers = 0;   // runs of digits
  size_t in_words = 0;  // letters in runs of three or more in lower case
  size_t run = 0;
  int previous = 0;
  for (const char byte : text) {
    const int kind = is_digit_byte(byte)   ? 1
                     : is_lower_byte(byte) ? 2
                     : is_upper_byte(byte) ? 3
                                           : 0;
    run = kind == previous ? run + 1 : 1;
    length += kind != 0 ? 1 : 0;
    changes += kind != 0 && previous != 0 && run == 1 ? 1 : 0;
    numbers += kind == 1 && run == 1 ? 1 : 0;
    if (kind == 2 && run >= 3) in_words += run == 3 ? 3 : 1;
    previous = kind;
  }
  if (length < kShortestRandom || changes * 5 < length) return false;
  if (numbers < 3 && in_words * 2 > length) return false;
  const std::string folded = lower_case(text);
  // In a long key, a short word turns up by chance.
  const std::string_view start = std::string_view(folded).substr(0, 64);
  return !has_any_sign(start, kMadeUpSigns) && !has_any_sign(start, kCountingSigns);
}

SecretValue classify_value(std::string_view value) {
  using enum SecretValue;
  constexpr size_t kShortestValue = 4;
  constexpr size_t kShortestPasswordLike = 6;
  if (value.size() < kShortestValue) return kNone;
  const std::string folded = lower_case(value.substr(0, 64));
  const auto starts_it = [&](std::string_view start) { return folded.starts_with(start); };
  if (std::ranges::none_of(value, is_alphanumeric) || is_listed(kDefaultValues, folded) ||
      has_any_sign(folded, kMadeUpSigns) || has_any_sign(folded, kReferenceSigns) ||
      std::ranges::any_of(kHarmlessStarts, starts_it) || is_variable_or_blank(value) ||
      is_version_or_path(value)) {
    return kNone;
  }
  if (has_text(value, " ")) return kPhrase;
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  const bool has_digit = std::ranges::any_of(value, is_digit_byte);
  if (!has_digit && !std::ranges::all_of(value, is_ascii)) return kPhrase;
  if (is_random_text(value)) return kRandom;
  const bool has_letter =
      std::ranges::any_of(value, is_lower_byte) || std::ranges::any_of(value, is_upper_byte);
  const bool has_symbol =
      value.substr(0, value.size() - 1).find_first_of("!@#$%^&*+") != value.npos;
  return value.size() >= kShortestPasswordLike && has_letter && (has_digit || has_symbol) &&
                 !is_joined_words(value)
             ? kPasswordLike
             : kWord;
}

}  // namespace redoubt::workspace
