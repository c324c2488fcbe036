#include "store/stored_authority.h"

#include <sys/file.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/report.h"

namespace redoubt::store {
namespace {

using AuthorityParts = net::CertificateAuthority::Created;

constexpr const char* kAuthorityDirectory = "authority";
// Written last. While it matches, a start need not load OpenSSL to know that the rest is whole.
constexpr const char* kAuthorityChecksum = "checksum";
constexpr std::pair<const char*, std::string AuthorityParts::*> kAuthorityFiles[] = {
    {"key.pem", &AuthorityParts::key},
    {"hashed-name", &AuthorityParts::hashed_name},
    {"redoubt.pem", &AuthorityParts::certificate}};

// A missing file counts as an empty one.
Result<AuthorityParts> read_authority_parts(const Directory& directory) {
  AuthorityParts parts;
  for (const auto& [name, member] : kAuthorityFiles) {
    auto text = directory.read(name);
    if (!text && text.error().is_not_found()) continue;
    parts.*member = TRY(or_fix(std::move(text), "remove " + directory.path()));
  }
  return parts;
}

std::string checksum_of(const AuthorityParts& parts) {
  return sha256_hex(concat(parts.key, '\0', parts.hashed_name, '\0', parts.certificate)) + "\n";
}

bool is_unmade(const Directory& directory, const AuthorityParts& parts) {
  return !directory.has(kAuthorityChecksum) && !directory.has("key.pem") &&
         parts.certificate.empty();
}

// Of several runs that start together, one does this, and the others use its work.
Result<AuthorityParts> repair_authority(const Directory& state, const Directory& directory) {
  AuthorityParts parts = TRY(read_authority_parts(directory));
  if (directory.read(kAuthorityChecksum) == checksum_of(parts)) return parts;
  // Earlier releases wrote no checksum.
  if (!net::CertificateAuthority::is_whole(parts)) {
    if (!is_unmade(directory, parts)) {
      say({.message = concat("the sandboxes' CA in ", directory.path(),
                             " was damaged, so a new one was made"),
           .fix = "restart any sandbox that is running now, as it trusts the old one"});
    }
    parts = TRY(net::CertificateAuthority::create());
    for (const auto& [name, member] : kAuthorityFiles)
      TRY(directory.replace_durably(name, parts.*member));
    TRY(state.flush());
  }
  TRY(directory.replace(kAuthorityChecksum, checksum_of(parts)));
  return parts;
}

}  // namespace

Result<StoredAuthority> open_authority(const Directory& state) {
  Directory directory = TRY(state.make_subdirectory(kAuthorityDirectory));
  auto parts = read_authority_parts(directory);
  if (!parts || directory.read(kAuthorityChecksum) != checksum_of(*parts)) {
    TRY(check(TEMP_FAILURE_RETRY(flock(directory.fd(), LOCK_EX)), "cannot lock ",
              directory.path()));
    parts = repair_authority(state, directory);
    flock(directory.fd(), LOCK_UN);
  }
  return StoredAuthority{std::move(directory), TRY(std::move(parts))};
}

Result<std::string> load_authority(const Directory& state) {
  const AuthorityParts parts = TRY(open_authority(state)).parts;
  return parts.certificate + parts.key;
}

Result<StoredAuthority> peek_at_authority(const Directory& state) {
  Directory directory = TRY(state.subdirectory(kAuthorityDirectory));
  TRY(check(TEMP_FAILURE_RETRY(flock(directory.fd(), LOCK_SH)), "cannot lock ", directory.path()));
  AuthorityParts parts = TRY(read_authority_parts(directory));
  return StoredAuthority{std::move(directory), std::move(parts)};
}

std::vector<Error> find_damaged_authority(const Directory& state) {
  if (!state.has(kAuthorityDirectory)) return {};
  const auto stored = peek_at_authority(state);
  if (!stored) return {stored.error()};
  if (is_unmade(stored->directory, stored->parts) ||
      net::CertificateAuthority::is_whole(stored->parts))
    return {};
  return {{.message = concat("the sandboxes' CA in ", stored->directory.path(), " is damaged"),
           .fix = "start any sandbox, which makes a new one"}};
}

}  // namespace redoubt::store
