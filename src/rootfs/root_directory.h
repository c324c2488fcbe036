#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store/stored_authority.h"

// The directory that sandboxes see as /etc/ssl/certs: the system's roots and the gateway's CA, in
// each format that programs want. It is a cache, beside the CA in the state directory.
namespace redoubt::rootfs {

constexpr const char* kCertificateName = "redoubt.pem";
constexpr const char* kBundleName = "ca-certificates.crt";
constexpr const char* kJavaStoreName = "java/cacerts";
constexpr const char* kCertifiName = "python/certifi.py";
constexpr const char* kChromiumPolicyName = "policies/managed/redoubt.json";

// What the file at kCertifiName contains.
std::string_view certifi_module();

// Returns the directory's path, after creating or repairing it if necessary.
Result<std::string> prepare_root_directory(const store::StoredAuthority& authority);

// Changes nothing.
std::vector<Error> find_damaged_roots(const Directory& state);

}  // namespace redoubt::rootfs
