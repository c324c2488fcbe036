#pragma once

#include <string_view>

#include "workspace/hiding/file_role.h"
#include "workspace/hiding/secret_span.h"

namespace redoubt::workspace {

// Secrets that their shape gives away in any text: providers' tokens, web tokens, PEM private keys
// and passwords in URLs. Every small file goes through this, so it skips most bytes.
SecretSpans find_tokens(std::string_view text, FileRole role);

}  // namespace redoubt::workspace
