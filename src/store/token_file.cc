#include "store/token_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "ipc/gateway_roles.h"

namespace redoubt::store {
namespace {

constexpr const char* kTokenFileName = "tokens.v1";

}  // namespace

Result<> begin_token_file(const Directory& sandbox, bool has_cap, bool is_fork) {
  if (is_fork && sandbox.has(kTokenFileName)) return {};
  TRY(sandbox.remove(kTokenFileName));
  if (!has_cap) return {};
  // Written out, since a write to a mapped hole on a full disk would be a SIGBUS.
  return sandbox.create(kTokenFileName, std::string(gateway_protocol::kTokenLedgerSize, '\0'));
}

Result<> share_token_file(const Directory& original, const Directory& fork) {
  if (!original.has(kTokenFileName)) return {};
  TRY(fork.remove(kTokenFileName));
  TRY(check(linkat(original.fd(), kTokenFileName, fork.fd(), kTokenFileName, 0),
            "cannot share the cap on tokens in ", original.path_of(kTokenFileName)));
  return {};
}

Result<Fd> open_token_file(const Directory& sandbox) {
  return sandbox.open_file(kTokenFileName, O_RDWR);
}

}  // namespace redoubt::store
