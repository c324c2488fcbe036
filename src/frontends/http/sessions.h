#pragma once

#include <string>

#include "frontends/http/tokens.h"

namespace redoubt::http {

// The tokens that a console tab sends. A tab cannot tell what listens at its address, so what it
// sends must be worthless to a program that takes the port once this process has gone:
//
//   key            = HMAC-SHA256(a stored token, the origin of the page), in hex
//   session token  = "rdbt_session_" + HMAC-SHA256(key, this process's instance), in hex
//
// The instance is random and public. The origin is in the key so that such a program gains nothing
// by passing on the instance of a server that runs at another address.
class Sessions {
 public:
  // `url` is where the server listens.
  Sessions(const TokenStore& tokens, std::string url);

  const std::string& url() const { return url_; }
  const std::string& instance() const { return instance_; }
  // For the console's link.
  std::string token_for(std::string_view stored_token) const;
  // Takes a session token that was made for the server's own origin, or for one of these.
  Result<std::optional<ApiCaller>> identify(std::string_view token, Strings origins) const;

 private:
  std::string token_from(std::string_view stored_token, std::string_view origin) const;

  const TokenStore& tokens_;
  std::string url_;
  std::string origin_;
  std::string instance_;
};

}  // namespace redoubt::http
