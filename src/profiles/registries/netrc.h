#pragma once

#include "profiles/registries/registries.h"

namespace redoubt::profiles {

// The user's ~/.netrc, or the file that $NETRC names.
Result<UserFile> read_netrc(const Registries& registries);

// Its login for the host of a URL. A `default` entry is for any host at all, and is never used.
RegistryLogin netrc_login(const UserFile& netrc, const std::string& url);

}  // namespace redoubt::profiles
