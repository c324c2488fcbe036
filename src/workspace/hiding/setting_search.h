#pragma once

#include <string_view>

#include "workspace/hiding/file_role.h"
#include "workspace/hiding/secret_span.h"

namespace redoubt::workspace {

// Secrets that only their setting's name gives away, such as a password.
SecretSpans find_secret_settings(std::string_view text, const FileTraits& traits);

}  // namespace redoubt::workspace
