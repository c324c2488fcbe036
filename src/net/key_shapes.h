#pragma once

#include <cstdint>
#include <string_view>

// How credentials can be told from other text.
namespace redoubt::net {

// How a secret is used, as inferred from the name of its variable.
enum class SecretRole : uint8_t {
  kToken,  // it is sent as it is
  kAwsKeyId,
  kAwsSigningKey,
  kAwsSessionToken,
};

constexpr std::string_view kAwsKeyIdName = "AWS_ACCESS_KEY_ID";
constexpr std::string_view kAwsSigningKeyName = "AWS_SECRET_ACCESS_KEY";
constexpr std::string_view kAwsSessionTokenName = "AWS_SESSION_TOKEN";

SecretRole role_of(std::string_view variable);

// The well-known start of a key, such as "sk-ant-api03-", by which clients recognise it; or
// nothing.
std::string_view known_key_prefix(std::string_view text);

// By the value alone: a well-known kind of key, a web token, a private key, a URL with a password.
bool has_credential_shape(std::string_view value);
// Also where only the variable's name says so, unless the value is a path, a number or a switch.
bool looks_like_credential(std::string_view variable, std::string_view value);

// Whether this is a dummy password that services expect in HTTP Basic authentication when the token
// is the user name.
bool is_filler_password(std::string_view password);
// Whether the user name of a Basic login is clearly not a token.
bool is_plain_user_name(std::string_view name);

}  // namespace redoubt::net
