#pragma once

#include "secrets/vault.h"
#include "store/host.h"

namespace redoubt::profiles {

// A project can set its user's variables, through direnv for example. So a profile uses an endpoint
// other than its provider's only once the user has accepted that pair of key and endpoint. A key
// that was accepted for such an endpoint likewise needs consent to go to the provider's.
//
// Asks on the terminal about each new pair, unless `accepts_all`, and records the answer. Fails
// where it cannot ask, or the answer is no. Returns how many endpoints it has recorded.
Result<size_t> require_endpoint_consent(const store::Host& host, const policy::Policy& policy,
                                        const secrets::Vault& vault, bool accepts_all = false);

// `token` is null for a registry that has none.
bool has_registry_consent(const store::Host& host, const policy::SecretSource* token,
                          const std::string& url);

}  // namespace redoubt::profiles
