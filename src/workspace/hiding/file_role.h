#pragma once

#include <cstdint>
#include <string_view>

// What a file is for, by its path. That decides how much evidence makes a value in it a secret.
namespace redoubt::workspace {

// From the most evidence needed to the least.
enum class FileRole : uint8_t {
  kSample,    // tests, examples, translations: only a provider's token counts
  kText,      // source, prose, logs, lock files: also private keys and passwords in URLs
  kData,      // structured data and scripts: also a password-like value under a secret's name
  kSettings,  // an application's settings: also a plain word under the name "password"
  kSecrets,   // named as a store of secrets: also a password-like value under any name
};

struct FileTraits {
  FileRole role = FileRole::kText;
  // A program, in which a value without quotes is an expression.
  bool is_source = false;
  // "name value" is an assignment, as in redis.conf.
  bool has_bare_assignments = false;
  // The file's own name is a secret's, as "token.txt" is.
  bool may_be_one_value = false;
};

FileTraits traits_of_file(std::string_view path);

}  // namespace redoubt::workspace
