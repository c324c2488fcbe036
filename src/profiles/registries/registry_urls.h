#pragma once

#include "policy/policy.h"

// What a package registry's URL says, and which requests are reads of that registry.
namespace redoubt::profiles {

enum class RegistryKind : uint8_t { kNpm, kPython, kCargo, kMaven, kGo };

struct UrlWithLogin {
  std::string url;  // without the login
  std::string user;
  std::string password;
};
UrlWithLogin split_login(std::string_view url);

bool is_web_url(std::string_view url);

// The requests in which its token may be sent.
std::vector<policy::NetworkRule> registry_reads(RegistryKind kind,
                                                const policy::ServiceEndpoint& registry);
// The requests, with no token, for the files to which a well-known registry redirects.
std::vector<policy::NetworkRule> blob_store_reads(const policy::ServiceEndpoint& registry);

}  // namespace redoubt::profiles
