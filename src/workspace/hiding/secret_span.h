#pragma once

#include <string_view>
#include <vector>

namespace redoubt::workspace {

constexpr std::string_view kHiddenValue = "redoubt-hidden";
constexpr std::string_view kHiddenValueInBase64 = "cmVkb3VidC1oaWRkZW4=";

// A part of a file's text that is to be replaced. It never includes the quotes around a value.
struct SecretSpan {
  std::string_view text;
  std::string_view replacement = kHiddenValue;
  // A doubtful one does not make its file a credential, but is replaced in a file that is one.
  bool is_certain = true;
};

using SecretSpans = std::vector<SecretSpan>;

}  // namespace redoubt::workspace
