#pragma once

#include <cstdint>
#include <string_view>

#include "base/text.h"

// What a setting's name, and its value, say about whether it is a secret.
namespace redoubt::workspace {

// `list` has a space between its words.
bool is_listed(std::string_view list, std::string_view word);
// In lower case: "db.adminPassword" gives db, admin, password.
Strings words_of_name(std::string_view name);

enum class SecretName : uint8_t {
  kHarmless,  // it names a host, a path, a public key or the like
  kOther,
  kKey,  // "key" and its kin, which as often mean the key of a map
  kToken,
  kPassword,
};

SecretName classify_name(std::string_view name);
// A quick test: where it fails, classify_name gives kOther or kHarmless.
bool may_name_a_secret(std::string_view name);

enum class SecretValue : uint8_t {
  kNone,          // a placeholder, a reference, a path, a hash or a well-known default
  kPhrase,        // several words
  kWord,          // a word, an identifier or a number
  kPasswordLike,  // letters with digits or symbols
  kRandom,
};

SecretValue classify_value(std::string_view value);
// Whether a machine drew these characters, as against words or a made-up "abc123456xxxx".
bool is_random_text(std::string_view text);

}  // namespace redoubt::workspace
