#pragma once

#include <string>
#include <string_view>

// The versions of settings files that a sandbox sees. Each gives back the very same bytes where
// the file holds nothing to hide. Comments always go, since people leave old keys in them.
// Nothing is shown of a file that does not decode as text.
namespace redoubt::workspace {

// Keeps the keys and plainly harmless values.
std::string redact_dotenv(std::string_view bytes);
std::string redact_npmrc(std::string_view bytes);
std::string redact_git_config(std::string_view bytes);

}  // namespace redoubt::workspace
