#include "rootfs/root_directory.h"

#include <sys/file.h>
#include <unistd.h>

#include <map>

#include "base/crypto.h"
#include "base/embedded.h"
#include "base/path.h"
#include "base/report.h"
#include "net/tls/server_verifier.h"
#include "rootfs/root_formats.h"

namespace redoubt::rootfs {
namespace {

EMBEDDED_FILE(certifi_hook)

using RootFiles = std::map<std::string, std::string>;

// A new CA gets a new directory, since running sandboxes have the old one mounted.
std::string root_directory_name(const net::CertificateAuthority::Created& authority) {
  const FileStatus status = file_status(net::system_root_bundle()).value_or(FileStatus{});
  return concat("roots-3-", sha256_hex(authority.certificate).substr(0, 12), "-", status.st_size,
                "-", nanoseconds(status.st_mtim));
}

RootFiles wanted_root_files(const net::CertificateAuthority::Created& authority) {
  const std::string all = authority.certificate + read_file(net::system_root_bundle()).value_or("");
  RootFiles files = {
      {kCertificateName, authority.certificate},
      {authority.hashed_name, authority.certificate},
      {kBundleName, all},
      {kJavaStoreName, java_trust_store(all)},
      {join_path("chromium", kChromiumPolicyName), chromium_policy(authority.certificate)},
      {kCertifiName, std::string(certifi_hook())}};
  const auto entries = Directory::open(net::kSystemRootDirectory).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    const Halves name = cut(entry.name, '.');
    if (name.before.size() != 8 || !parse_unsigned(name.after)) continue;
    std::string text = read_file(join_path(net::kSystemRootDirectory, entry.name)).value_or("");
    // People do leave a server's key in the same file as its certificate.
    if (!text.empty() && !has_text(text, "PRIVATE KEY")) files.emplace(entry.name, std::move(text));
  }
  return files;
}

RootFiles differing_root_files(const Directory& roots,
                               const net::CertificateAuthority::Created& authority) {
  RootFiles files = wanted_root_files(authority);
  std::erase_if(files, [&](const auto& file) { return roots.read(file.first) == file.second; });
  return files;
}

// There are too many files to fsync each. Only a reboot loses unsynced data, so all are compared
// once after each boot, and again whenever one of the main ones has changed.
std::string root_directory_stamp(const Directory& authority, const std::string& name) {
  std::string stamp = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  for (const char* file : {kCertificateName, kBundleName, kJavaStoreName, kCertifiName}) {
    const auto found = authority.status(join_path(name, file)).value_or(std::nullopt);
    stamp += found ? concat(found->st_size, " ", nanoseconds(found->st_ctim), "\n") : "absent\n";
  }
  return stamp;
}

Result<> publish_root_file(const Directory& roots, const std::string& name,
                           std::string_view bytes) {
  for (size_t end = 0; (end = name.find('/', end + 1)) != std::string::npos;) {
    TRY(check(fchmod(TRY(roots.make_subdirectory(name.substr(0, end))).fd(), 0755),
              "cannot set a mode"));
  }
  TRY(roots.has(name) ? roots.replace(name, bytes) : roots.create(name, bytes));
  return change_mode(roots.fd(), name, 0644);
}

Result<> repair_root_directory(const store::StoredAuthority& authority, const std::string& name) {
  const Directory& parent = authority.directory;
  const bool was_whole = parent.has(name + ".checked") && parent.has(name);
  const Directory roots = TRY(parent.make_subdirectory(name));
  const RootFiles files = differing_root_files(roots, authority.parts);
  for (const auto& [file, bytes] : files) TRY(publish_root_file(roots, file, bytes));
  if (was_whole && !files.empty()) {
    say(concat("rewrote ", counted(files.size(), "damaged or outdated file"), " in ",
               roots.path()));
  }
  TRY(check(fchmod(roots.fd(), 0755), "cannot set a mode"));
  return parent.replace(name + ".checked", root_directory_stamp(parent, name));
}

}  // namespace

std::string_view certifi_module() {
  return certifi_hook();
}

Result<std::string> prepare_root_directory(const store::StoredAuthority& authority) {
  const Directory& parent = authority.directory;
  const std::string name = root_directory_name(authority.parts);
  const auto is_checked = [&] {
    return parent.read(name + ".checked") == root_directory_stamp(parent, name);
  };
  if (!is_checked()) {
    TRY(check(TEMP_FAILURE_RETRY(flock(parent.fd(), LOCK_EX)), "cannot lock ", parent.path()));
    const Result<> repaired = is_checked() ? Result<>() : repair_root_directory(authority, name);
    flock(parent.fd(), LOCK_UN);
    TRY(repaired);
  }
  return parent.path_of(name);
}

std::vector<Error> find_damaged_roots(const Directory& state) {
  const auto authority = store::peek_at_authority(state);
  if (!authority || !net::CertificateAuthority::is_whole(authority->parts)) return {};
  const std::string name = root_directory_name(authority->parts);
  const auto roots = authority->directory.subdirectory(name);
  if (!roots || !authority->directory.has(name + ".checked")) return {};
  const RootFiles files = differing_root_files(*roots, authority->parts);
  if (files.empty()) return {};
  return {{.message = roots->path_of(files.begin()->first) + " is damaged or outdated",
           .fix = concat("remove ", roots->path(), ".checked, and start any sandbox")}};
}

}  // namespace redoubt::rootfs
