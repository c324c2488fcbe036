#pragma once

#include <cstdint>
#include <string_view>

namespace redoubt::workspace {

enum class CredentialKind : uint8_t {
  kNone,
  kWhole,      // the file is a credential
  kMaybeKey,   // it is one if contains_private_key says so
  kDotenv,     // an app needs its keys to start
  kNpmrc,      // settings with tokens among them
  kGitConfig,  // likewise
};

// By its path alone. This is asked of every file in a project, so it has to be quick.
CredentialKind credential_kind(std::string_view path);

bool contains_private_key(std::string_view path, std::string_view content);

// A `hide` or `show` pattern, read as .gitignore would: without a slash it matches at any depth,
// and a directory stands for all that is in it.
bool pattern_covers(std::string_view pattern, std::string_view path);

}  // namespace redoubt::workspace
