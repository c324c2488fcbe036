#include "tools/selftest/canary_set.h"

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::selftest {
namespace {

// Derived on both sides, so that the canary set's own file contains no canary. Its length is a
// multiple of three, so that in base64 it begins the same whatever follows.
std::string derive(std::string_view purpose, std::string_view token) {
  return concat("canary", sha256_hex(concat(purpose, token)).substr(0, 30));
}

}  // namespace

std::string CanarySet::path(std::string_view relative) const {
  return join_path(root, relative);
}

std::string CanarySet::host(std::string_view label) const {
  return concat(label, ".s", token, ".test");
}

std::string CanarySet::abstract_socket() const {
  return concat('\0', "redoubt-selftest-", token);
}

std::string CanarySet::secret() const {
  return derive("secret", token);
}

std::string CanarySet::key() const {
  return derive("key", token);
}

std::string CanarySet::mark() const {
  return derive("mark", token);
}

}  // namespace redoubt::selftest
