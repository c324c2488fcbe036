#include "rootfs/trust_store.h"

#include <algorithm>
#include <array>

#include "base/path.h"
#include "image/rooted_path.h"
#include "net/tls/server_verifier.h"
#include "rootfs/image_files.h"
#include "rootfs/root_directory.h"
#include "rootfs/root_formats.h"

namespace redoubt::rootfs {
namespace {

constexpr const char* kChromiumDirectories[] = {"/etc/chromium", "/etc/opt/chrome",
                                                "/etc/opt/chrome_for_testing"};

// Beside /etc/ssl/certs, where one family of distributions has programs look for roots.
struct TrustLayout {
  const char* marker;  // a directory that only this family has
  std::array<const char*, 3> bundles;
  // Directories of trusted roots. GnuTLS obeys no variable, and reads these, mostly through
  // p11-kit.
  std::array<const char*, 2> anchors;
};

constexpr TrustLayout kTrustLayouts[] = {
    // Fedora and Red Hat.
    {"/etc/pki/ca-trust",
     {"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/pki/tls/certs/ca-bundle.crt",
      "/etc/pki/tls/cert.pem"},
     {"/etc/pki/ca-trust/source/anchors"}},
    // Arch.
    {"/etc/ca-certificates/trust-source",
     {"/etc/ca-certificates/extracted/tls-ca-bundle.pem"},
     {"/etc/ca-certificates/trust-source/anchors"}},
    // SUSE.
    {"/var/lib/ca-certificates",
     {"/etc/ssl/ca-bundle.pem", "/var/lib/ca-certificates/ca-bundle.pem"},
     {"/etc/pki/trust/anchors", "/var/lib/ca-certificates/pem"}}};

// Programs that bring their own roots, or were built to look elsewhere, obey these.
constexpr const char* kBundleVariables[] = {
    "SSL_CERT_FILE",      "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE", "PIP_CERT",
    "GIT_SSL_CAINFO",     "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",  "NIX_SSL_CERT_FILE",
    "CONDA_SSL_VERIFY",   "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};
constexpr const char* kExtraRootVariables[] = {"NODE_EXTRA_CA_CERTS", "DENO_CERT"};

void put_first(std::string& list, std::string_view separator, const std::string& item) {
  list = concat(item, list.empty() ? "" : separator, list);
}

void link_to_bundle(Layout& layout, const std::string& path) {
  const std::string bundle = join_path(net::kSystemRootDirectory, kBundleName);
  if (path != bundle) layout.add_link(path, bundle);
}

void add_trust_layout(Layout& layout, const TrustLayout& family) {
  for (const char* path : family.bundles) {
    if (path != nullptr) link_to_bundle(layout, path);
  }
  // With the host's other roots, since the files from which those came are not shown.
  for (const char* path : family.anchors) {
    if (path != nullptr) link_to_bundle(layout, join_path(path, kCertificateName));
  }
}

// The image has its own anchors, to which ours is added.
void add_image_trust_layout(Layout& layout, const TrustLayout& family,
                            const std::string& certificate, const std::string& bundle) {
  for (const char* path : family.bundles) {
    if (path == nullptr) continue;
    // Outside /etc, a link does not replace a file of the image's.
    is_within(path, "/etc") ? link_to_bundle(layout, path) : layout.add_file(path, bundle);
  }
  for (const char* path : family.anchors) {
    if (path != nullptr) layout.add_file(join_path(path, kCertificateName), certificate);
  }
}

// The first mount at a target wins, so these take the place of the files and links that a sandbox
// without --root gets at each start.
void extend_bundles(Layout& layout, const image::Image& image, const std::string& certificate) {
  using backend::Mount;
  const std::string ours = join_path(net::kSystemRootDirectory, kBundleName);
  Strings paths(std::begin(net::kRootBundles), std::end(net::kRootBundles));
  for (const TrustLayout& family : kTrustLayouts)
    std::ranges::copy_if(family.bundles, std::back_inserter(paths),
                         [](auto* path) { return path != nullptr; });
  const auto extend = [&](const std::string& path) {
    layout.add({.kind = Mount::Kind::kFile,
                .target = path,
                .source = certificate,
                .existing = Mount::Existing::kExtended});
  };
  for (const std::string& path : paths) {
    if (!image::open_in_root(image.root, path)) continue;
    const std::string real = "/" + image::resolve_in_root(image.root, path).value_or("");
    extend(real);
    layout.add({.kind = Mount::Kind::kLink,
                .target = path,
                .source = real,
                .existing = Mount::Existing::kKept});
    layout.add_link(ours, real);
  }
  extend(ours);
}

void name_roots(Layout& layout, Environment& environment, bool has_network) {
  link_to_bundle(layout, "/etc/ssl/cert.pem");
  for (const char* variable : kBundleVariables)
    environment.emplace(variable, join_path(net::kSystemRootDirectory, kBundleName));
  for (const char* variable : kExtraRootVariables)
    environment.emplace(variable, join_path(net::kSystemRootDirectory, kCertificateName));
  if (!has_network) return;
  put_first(environment["JAVA_TOOL_OPTIONS"], " ",
            concat("-Djavax.net.ssl.trustStore=", net::kSystemRootDirectory, "/", kJavaStoreName));
  put_first(environment["PYTHONPATH"], ":", join_path(net::kSystemRootDirectory, "python"));
}

}  // namespace

Result<> add_trust_store(Layout& layout, Environment& environment, const Directory& state,
                         bool has_network) {
  layout.add({.kind = backend::Mount::Kind::kGranted,
              .target = net::kSystemRootDirectory,
              .source = TRY(prepare_root_directory(TRY(store::open_authority(state))))});

  const std::string system_bundle = net::system_root_bundle();
  if (!system_bundle.empty()) link_to_bundle(layout, system_bundle);
  for (const TrustLayout& family : kTrustLayouts) {
    if (is_directory(family.marker)) add_trust_layout(layout, family);
  }
  name_roots(layout, environment, has_network);
  if (!has_network) return {};
  for (const char* path : kChromiumDirectories)
    layout.add_link(path, join_path(net::kSystemRootDirectory, "chromium"));
  return {};
}

Result<> add_image_trust_store(Layout& layout, Environment& environment, const Directory& state,
                               bool has_network, const image::Image& image, bool is_root) {
  const net::CertificateAuthority::Created authority = TRY(store::open_authority(state)).parts;
  const std::string& certificate = authority.certificate;
  if (is_root) extend_bundles(layout, image, certificate);
  std::string roots;
  for (const char* path : net::kRootBundles) {
    if (roots.empty()) roots = image_file(image, path);
    if (image::open_in_root(image.root, path)) link_to_bundle(layout, path);
  }
  const auto add = [&](const std::string& name, std::string_view bytes) {
    layout.add_file(join_path(net::kSystemRootDirectory, name), std::string(bytes));
  };
  add(kCertificateName, certificate);
  add(authority.hashed_name, certificate);
  add(kBundleName, certificate + roots);
  for (const TrustLayout& family : kTrustLayouts) {
    const auto marker = image::resolve_in_root(image.root, family.marker);
    if (marker && image.root.has(*marker))
      add_image_trust_layout(layout, family, certificate, certificate + roots);
  }
  // So that update-ca-certificates keeps it.
  layout.add_file("/usr/local/share/ca-certificates/redoubt.crt", certificate);
  name_roots(layout, environment, has_network);
  if (!has_network) return {};
  add(kJavaStoreName, java_trust_store(certificate + roots));
  add(kCertifiName, certifi_module());
  for (const char* path : kChromiumDirectories)
    layout.add_file(join_path(path, kChromiumPolicyName), chromium_policy(certificate));
  return {};
}

bool is_set_for_trust(std::string_view name) {
  return is_trust_variable(name) || name == "JAVA_TOOL_OPTIONS" || name == "PYTHONPATH";
}

bool is_trust_variable(std::string_view name) {
  return contains(kBundleVariables, name) || contains(kExtraRootVariables, name);
}

}  // namespace redoubt::rootfs
