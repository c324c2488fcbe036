#include "frontends/http/sessions.h"

#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/utils.h>

#include "base/crypto.h"

namespace redoubt::http {
namespace {

constexpr std::string_view kSessionPrefix = "rdbt_session_";
constexpr size_t kInstanceBytes = 16;

std::string hmac_hex(std::string_view key, std::string_view message) {
  std::string digest(crypto_auth_hmacsha256_BYTES, '\0');
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, reinterpret_cast<const unsigned char*>(key.data()),
                              key.size());
  crypto_auth_hmacsha256_update(&state, reinterpret_cast<const unsigned char*>(message.data()),
                                message.size());
  crypto_auth_hmacsha256_final(&state, reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

// As a browser spells it, without the default port.
std::string origin_of(std::string url) {
  const std::string_view usual = url.starts_with("https:") ? ":443" : ":80";
  if (url.ends_with(usual)) url.resize(url.size() - usual.size());
  return url;
}

}  // namespace

Sessions::Sessions(const TokenStore& tokens, std::string url)
    : tokens_(tokens),
      url_(std::move(url)),
      origin_(origin_of(url_)),
      instance_(to_hex(random_bytes(kInstanceBytes))) {}

std::string Sessions::token_from(std::string_view stored_token, std::string_view origin) const {
  return concat(kSessionPrefix, hmac_hex(hmac_hex(stored_token, origin), instance_));
}

std::string Sessions::token_for(std::string_view stored_token) const {
  return token_from(stored_token, origin_);
}

Result<std::optional<ApiCaller>> Sessions::identify(std::string_view token, Strings origins) const {
  if (!token.starts_with(kSessionPrefix)) return std::nullopt;
  origins.push_back(origin_);
  for (const auto& [name, stored_token] : TRY(tokens_.all())) {
    for (const std::string& origin : origins) {
      const std::string own = token_from(stored_token, origin);
      if (token.size() == own.size() && sodium_memcmp(token.data(), own.data(), own.size()) == 0)
        return ApiCaller{name};
    }
  }
  return std::nullopt;
}

}  // namespace redoubt::http
