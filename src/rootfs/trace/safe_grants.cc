#include "rootfs/trace/safe_grants.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/directory.h"
#include "base/glob.h"
#include "base/path.h"
#include "rootfs/etc/system_setting.h"
#include "rootfs/sdks.h"
#include "rootfs/toolchains.h"
#include "workspace/hiding/credential_content.h"
#include "workspace/hiding/credential_files.h"

namespace redoubt::rootfs {
namespace {

// Names in /etc that reveal the machine's users, disks, networks or jobs, or where people keep
// secrets in forms that the credential search does not know.
constexpr std::string_view kPrivateSettings[] = {
    "passwd*",      "group*",         "*shadow*",  "sub*id*",        "sudoers*",
    "security",     "hosts*",         "ssh",       "krb5*",          "sssd",
    "fstab*",       "crypttab*",      "exports*",  "auto.*",         "samba",
    "environment*", "default",        "sysconfig", "systemd",        "cron*",
    "network*",     "NetworkManager", "netplan",   "wpa_supplicant", "wireguard",
    "openvpn",      "ipsec*",         "ppp",       "letsencrypt",    "kubernetes",
    "rancher",      "docker",         "*secret*",  "*cred*",         "profile*"};
// What packages keep in /var, and that contains nothing of the user's.
constexpr std::string_view kPackageData[] = {
    "/var/lib/dpkg",     "/var/lib/rpm",       "/var/lib/pacman/local",
    "/var/lib/gems",     "/var/lib/aspell",    "/var/lib/dictionaries-common",
    "/var/lib/xml-core", "/var/lib/sgml-base", "/var/cache/man"};
constexpr size_t kMostSettingsInDirectory = 200;

std::vector<DirectoryEntry> list_or_nothing(const std::string& directory) {
  return Directory::open(directory)
      .and_then(&Directory::entries)
      .value_or(std::vector<DirectoryEntry>());
}

// A text file without a credential, or a small tree of nothing else. Links show nothing themselves.
bool is_harmless_setting(const std::string& path, size_t& files_left) {
  const auto status = file_status(path);
  if (!status || !is_world_readable(*status) || files_left == 0) return false;
  --files_left;
  if (S_ISDIR(status->st_mode)) {
    return std::ranges::all_of(list_or_nothing(path), [&](const DirectoryEntry& entry) {
      return entry.type == DT_LNK || is_harmless_setting(join_path(path, entry.name), files_left);
    });
  }
  if (!S_ISREG(status->st_mode)) return false;
  const auto content = read_file(path, kMiB);
  return content && content->find('\0') == std::string::npos &&
         !setting_has_credential(relative_path(path, "/etc"), *content);
}

bool is_plain_system_setting(const std::string& path) {
  const std::string relative = relative_path(path, "/etc");
  const auto is_named = [&](std::string_view pattern) {
    return glob_matches(pattern, cut(relative, '/').before);
  };
  if (relative.empty() || is_reserved_setting(relative) || is_within(relative, "ssl/certs") ||
      std::ranges::any_of(kPrivateSettings, is_named)) {
    return false;
  }
  for (std::string at = parent_path(path); at != "/etc"; at = parent_path(at)) {
    if (!is_world_readable(file_status(at).value_or(FileStatus{}))) return false;
  }
  size_t files_left = kMostSettingsInDirectory;
  return is_harmless_setting(path, files_left);
}

bool is_elf_file(const std::string& path) {
  const auto file = is_regular_file(path) ? open_file(path, O_RDONLY | O_NONBLOCK) : fail("");
  std::string start(4, '\0');
  return file && read_some(file->get(), start.data(), start.size()) && start == "\177ELF";
}

// Compiled code, and not only somebody's scripts or sources.
bool is_installed_prefix(const std::string& prefix) {
  const auto programs = list_or_nothing(prefix + "/bin");
  const auto is_compiled = [&](const DirectoryEntry& entry) {
    return entry.type == DT_REG && is_elf_file(concat(prefix, "/bin/", entry.name));
  };
  const auto is_library = [](const DirectoryEntry& entry) {
    return entry.name.ends_with(".jar") || entry.name.ends_with(".so") ||
           entry.name.ends_with(".a");
  };
  if (std::ranges::any_of(programs, is_compiled)) return true;
  if (!programs.empty() && is_regular_file(prefix + "/pyvenv.cfg")) return true;
  return (!programs.empty() || is_directory(prefix + "/include")) &&
         std::ranges::any_of(list_or_nothing(prefix + "/lib"), is_library);
}

// What was built in a repository is the user's own work. ~/.pyenv and ~/.nvm are clones too.
bool is_in_a_repository(const std::string& path, const std::string& home) {
  for (std::string at = path; at != "/" && at != home; at = parent_path(at)) {
    const bool is_version_manager = parent_path(at) == home && base_name(at).starts_with('.');
    if (!is_version_manager && file_status(at + "/.git")) return true;
  }
  return false;
}

// Searches two levels deep, where a service keeps its keys. Deeper down, toolchains have their
// tests' keys.
bool contains_a_credential(const std::string& path, int levels = 2) {
  if (is_directory(path)) {
    return levels > 0 && std::ranges::any_of(list_or_nothing(path), [&](const auto& entry) {
             return entry.type != DT_LNK &&
                    contains_a_credential(join_path(path, entry.name), levels - 1);
           });
  }
  const workspace::CredentialKind kind = workspace::credential_kind(path);
  if (kind != workspace::CredentialKind::kNone && kind != workspace::CredentialKind::kMaybeKey)
    return true;
  const auto status = file_status(path);
  if (!status || !S_ISREG(status->st_mode) ||
      std::cmp_greater(status->st_size, workspace::kMaxScannedSize))
    return false;
  const std::string content = read_file(path, workspace::kMaxScannedSize).value_or("");
  return (kind == workspace::CredentialKind::kMaybeKey &&
          workspace::contains_private_key(path, content)) ||
         workspace::judge_content(base_name(path), content).is_credential;
}

}  // namespace

SafeGrants::SafeGrants(const store::Host& host) : home_(host.real_home) {
  for (const std::string& place :
       {host.home + "/.local/share", host.directory_from("XDG_DATA_HOME", ".local/share")})
    data_homes_.push_back(real_path(place).value_or(place));
}

bool SafeGrants::is_harmless_part(const std::string& part) {
  if (const auto known = harmless_parts_.find(part); known != harmless_parts_.end())
    return known->second;
  const auto is_in_part = [&](const std::string& place) { return is_within(place, part); };
  // A server's keys may lie in ssl, which --read would show whole.
  return harmless_parts_[part] = base_name(part) != "ssl" &&
                                 std::ranges::none_of(data_homes_, is_in_part) &&
                                 !contains_a_credential(part);
}

// The code of the installation at `root`, if it is one and `path` is in that code.
Strings SafeGrants::for_installation(const std::string& root, const std::string& path) {
  const auto of_sdk = sdk_parts(root);
  const auto is_part = [&](std::string_view name) {
    return of_sdk.empty() ? is_installation_part(name) : contains(of_sdk, name);
  };
  if (path != root && !is_part(cut(relative_path(path, root), '/').before)) return {};
  if (of_sdk.empty() && !is_installed_prefix(root)) return {};
  Strings parts;
  for (const DirectoryEntry& entry : list_or_nothing(root)) {
    const std::string part = join_path(root, entry.name);
    if (entry.type != DT_LNK && is_part(entry.name) && is_harmless_part(part))
      parts.push_back(part);
  }
  std::ranges::sort(parts);
  const auto covers = [&](const std::string& part) { return is_within(path, part); };
  return path == root || std::ranges::any_of(parts, covers) ? parts : Strings();
}

Strings SafeGrants::for_toolchain(const std::string& path) {
  if (workspace::credential_kind(path) != workspace::CredentialKind::kNone ||
      is_in_a_repository(path, home_))
    return {};
  const std::string directory = base_name(parent_path(path));
  const bool is_code =
      (directory == "bin" || directory == "lib" || is_within(path, "/opt")) && is_elf_file(path);
  for (std::string root = path; parent_path(root) != "/" && !is_within(home_, root);
       root = parent_path(root)) {
    // ~/.local/share has keyrings and histories, and ~/.local/bin the user's own scripts.
    if (base_name(root) == ".local") break;
    if (Strings parts = for_installation(root, path); !parts.empty()) return parts;
  }
  return is_code ? Strings{path} : Strings();
}

Strings SafeGrants::for_path(const std::string& path) {
  if (path == "/" || access(path.c_str(), R_OK) != 0) return {};
  if (is_within(path, "/etc")) return is_plain_system_setting(path) ? Strings{path} : Strings();
  for (const std::string_view data : kPackageData) {
    if (is_within(path, data)) return {std::string(data)};
  }
  // What a sandbox lacks of /usr was hidden on purpose. The others have services' data.
  for (const char* tree : {"/usr", "/run", "/var/lib", "/var/log", "/var/spool"}) {
    if (is_within(path, tree) && !is_within(path, home_)) return {};
  }
  return for_toolchain(path);
}

}  // namespace redoubt::rootfs
