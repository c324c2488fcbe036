#include "store/token_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "ipc/gateway_roles.h"

namespace redoubt::store {
namespace {

constexpr const char* kTokenFileName = "tokens.v1";

}  // namespace

Result<> begin_token_file(const Directory& sandbox, bool has_cap, bool is_fork,
                          const std::string& read_ledger) {
  if (is_fork && sandbox.has(kTokenFileName)) return {};
  TRY(sandbox.remove(kTokenFileName));
  if (!has_cap) return {};
  const std::string own = sandbox.path_of(kTokenFileName);
  const std::string path = read_ledger.empty() ? own : concat(read_ledger, ".", kTokenFileName);
  const Fd file = TRY(open_file(path, O_RDWR | O_CREAT, 0600));
  // On a full disk, a write to a mapped hole would be a SIGBUS.
  if (const int code = posix_fallocate(file.get(), 0, gateway_protocol::kTokenLedgerSize);
      code != 0)
    return fail_with_errno(code, "cannot write " + path);
  if (path == own) return {};
  TRY(check(linkat(AT_FDCWD, path.c_str(), sandbox.fd(), kTokenFileName, 0),
            "cannot share the cap on tokens in ", path));
  return {};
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
