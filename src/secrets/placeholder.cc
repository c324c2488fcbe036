#include "secrets/placeholder.h"

#include <algorithm>

#include "base/crypto.h"
#include "net/key_shapes.h"

namespace redoubt::secrets {
namespace {

// A shorter secret may be a password, where the position of a dot would reveal too much.
constexpr size_t kShortestWithParts = 32;

std::string_view alphabet_for(std::string_view secret) {
  constexpr std::string_view kAll =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  for (const std::string_view narrow : {"0123456789abcdef", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"}) {
    if (secret.size() >= 16 && secret.find_first_not_of(narrow) == std::string_view::npos) {
      return narrow;
    }
  }
  return kAll;
}

}  // namespace

std::string make_placeholder(std::string_view secret) {
  std::string placeholder(net::known_key_prefix(secret));
  const std::string_view rest = secret.substr(placeholder.size());
  // Clients split a web token or an "id:secret" pair, and check a UUID.
  const bool is_uuid = rest.size() == 36 && std::ranges::count(rest, '-') == 4;
  const std::string_view separators =
      rest.size() < kShortestWithParts ? "" : std::string_view(".:-", is_uuid ? 3 : 2);
  std::string characters(rest);
  std::erase_if(characters, [&](char byte) { return contains(separators, byte); });
  const std::string_view alphabet = alphabet_for(characters);
  const std::string random = random_bytes(rest.size());
  for (size_t i = 0; i < rest.size(); ++i) {
    placeholder += contains(separators, rest[i])
                       ? rest[i]
                       : alphabet[static_cast<unsigned char>(random[i]) % alphabet.size()];
  }
  return placeholder;
}

}  // namespace redoubt::secrets
