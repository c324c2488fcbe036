#pragma once

#include <optional>

#include "base/json.h"

namespace redoubt::secrets {

// One value of a settings file. In JSON, `field` is a path such as "login.token". In a .env or INI
// file it is a key, or "section.key". Empty where there is no such field.
Result<std::string> read_field(std::string_view text, const std::string& field);

// The claims of a JSON Web Token, unverified. Null for any other text.
JsonValue web_token_claims(std::string_view token);

// Seconds or milliseconds since 1970, a time as RFC 3339 writes it, or a web token with an "exp".
// In nanoseconds since 1970.
std::optional<int64_t> parse_expiry(std::string_view text);

}  // namespace redoubt::secrets
