#pragma once

#include <string>
#include <vector>

#include "base/directory.h"
#include "net/tls/authority.h"

namespace redoubt::store {

// The sandboxes' certificate authority, in `authority/` of the state directory.
struct StoredAuthority {
  Directory directory;
  net::CertificateAuthority::Created parts;
};

// Makes one on first use. Only sandboxes trust it, and they are given it at each start, so a
// damaged one is replaced, with a message.
Result<StoredAuthority> open_authority(const Directory& state);
// Its certificate followed by its key, in PEM.
Result<std::string> load_authority(const Directory& state);

// These change nothing. The first gives the files as they are, and keeps them so while it lives.
Result<StoredAuthority> peek_at_authority(const Directory& state);
std::vector<Error> find_damaged_authority(const Directory& state);

}  // namespace redoubt::store
