#include "rootfs/pnpm_store.h"

#include <unistd.h>

#include "base/encoding.h"
#include "base/json.h"
#include "base/path.h"
#include "rootfs/install_prefix.h"
#include "secrets/fields.h"

namespace redoubt::rootfs {
namespace {

// In the sandbox's directory, for a store that cannot lie in its home.
constexpr const char* kOwnPnpmStore = "pnpm-store";

// Corepack or npx may bring pnpm into any JavaScript project.
bool may_use_pnpm(const store::Host& host, const std::string& project) {
  for (const char* name : {"/package.json", "/pnpm-lock.yaml"}) {
    if (!project.empty() && (file_status(project + name) || file_status(host.directory + name)))
      return true;
  }
  return !find_program("pnpm", variable(host.environment, "PATH")).empty();
}

std::string pnpm_home(const store::Host& host) {
  return host.directory_from("PNPM_HOME",
                             host.directory_from("XDG_DATA_HOME", ".local/share") + "/pnpm");
}

// The path with no links in it, whether or not its end exists. Empty if it leads into the project.
std::string resolve_store(Layout& layout, const std::string& path, const std::string& project) {
  std::string existing = path;
  while (!file_status(existing) && existing != "/") existing = parent_path(existing);
  const std::string real = layout.follow(existing, project);
  return real.empty() ? real : join_path(real, relative_path(path, existing));
}

std::string mount_point_of(const MountTable& mounts, const std::string& path) {
  std::string point;
  for (const MountedFilesystem& mount : mounts) {
    if (is_within(path, mount.point) && mount.point.size() > point.size()) point = mount.point;
  }
  return point;
}

// In pnpm's home if files can be hard-linked from there. Else in the highest directory that the
// user can write on the project's own mount.
std::string default_pnpm_store(const RootfsSources& sources, const std::string& project) {
  const std::string home = pnpm_home(sources.host);
  const std::string top = mount_point_of(sources.host_mounts, project);
  Layout unused;
  if (project.empty() ||
      top == mount_point_of(sources.host_mounts, resolve_store(unused, home, "")))
    return home + "/store";
  std::string highest = project;
  for (std::string at = project; at != top && at != "/";) {
    at = parent_path(at);
    if (access(at.c_str(), W_OK) == 0) highest = at;
  }
  return join_path(highest, ".pnpm-store");
}

// The user's own `storeDir`, or `store-dir` as pnpm 10 and earlier have it; else `fallback`.
std::string chosen_pnpm_store(const store::Host& host, const std::string& project,
                              const Strings& variables, const Strings& files,
                              const std::string& fallback) {
  Strings values;
  for (const std::string& name : variables) values.push_back(variable(host.environment, name));
  for (const std::string& path : files) {
    if (!is_regular_file(path) || Layout().follow(path, project).empty()) continue;
    const std::string bytes = read_file(path, kMiB).value_or("");
    const std::string text = "\n" + decode_text(bytes, path, InvalidUtf8::kKeep).value_or("");
    values.push_back(
        secrets::read_field(replace_all(text, "\nstoreDir:", "\nstore-dir="), "store-dir")
            .value_or(""));
  }
  for (const std::string& value : values) {
    if (!value.empty()) return expand_path(host.directory, host.home, value);
  }
  return fallback;
}

// False where the sandbox cannot have a directory of its own at that path.
Result<bool> make_store_writable(Layout& layout, const Environment& inside,
                                 const RootfsSources& sources, const std::string& store) {
  const std::string& project = sources.sandbox.record().project;
  const std::string real = resolve_store(layout, store, project);
  const std::string home = home_mount_point(inside, sources.host);
  if (real.empty() || backend::is_kernel_interface(real) || is_within(home, real) ||
      is_within(project, real))
    return false;
  if (layout.shows(real) && !is_directory(real)) return false;
  if (!layout.shows(real) && is_within(real, home)) return true;
  const Directory& own = sources.sandbox.directory();
  const Directory made = TRY(own.make_subdirectory(kOwnPnpmStore));
  if (const auto owner = TRY(own.status(store::StoredSandbox::kHomeName)); owner && geteuid() == 0)
    TRY(check(fchown(made.fd(), owner->st_uid, owner->st_gid), "cannot hand over ", made.path()));
  layout.add({.kind = backend::Mount::Kind::kWritable, .target = real, .source = made.path()});
  return true;
}

// Since pnpm 11, a global program, and pnpm itself, is a relative link into the store. The store's
// path is the sandbox's, so the user's programs are shown at another.
void add_users_pnpm_programs(Layout& layout, Environment& inside, const RootfsSources& sources) {
  const std::string home = pnpm_home(sources.host);
  const std::string& project = sources.sandbox.record().project;
  const std::string entry = concat(":", home, "/bin:");
  const std::string path = concat(":", inside["PATH"], ":");
  if (!has_text(path, entry) || !is_directory(home + "/global")) return;
  Strings parts = {"bin", "global"};
  const auto versions = Directory::open(home + "/store").and_then(&Directory::entries);
  for (const DirectoryEntry& version : versions.value_or(std::vector<DirectoryEntry>()))
    parts.push_back(concat("store/", version.name, "/links"));
  const std::string place =
      concat(home_mount_point(inside, sources.host), "/", kInstallPrefix, "/share/host-pnpm");
  for (const std::string& part : parts) {
    const std::string real = Layout().follow(join_path(home, part), project);
    if (is_directory(real) && base_name(real) == base_name(part))
      layout.add({.kind = backend::Mount::Kind::kGranted,
                  .target = join_path(place, part),
                  .source = real});
  }
  const std::string moved = replace_all(path, entry, concat(":", place, "/bin:"));
  inside["PATH"] = moved.substr(1, moved.size() - 2);
}

}  // namespace

Result<std::map<std::string, std::string>> add_pnpm_store(Layout& layout, Environment& inside,
                                                          const RootfsSources& sources) {
  const store::Host& host = sources.host;
  const std::string& project = sources.sandbox.record().project;
  std::map<std::string, std::string> files;
  if (!may_use_pnpm(host, project)) return files;
  std::string& current = files[".config/pnpm/config.yaml"];
  std::string& older = files[".config/pnpm/rc"];
  const std::string settings = host.directory_from(
      "PNPM_CONFIG_HOME", host.directory_from("XDG_CONFIG_HOME", ".config") + "/pnpm");
  const std::string usual = default_pnpm_store(sources, project);
  const std::string store =
      chosen_pnpm_store(host, project, {"pnpm_config_store_dir", "PNPM_CONFIG_STORE_DIR"},
                        {settings + "/config.yaml"}, usual);
  if (TRY(make_store_writable(layout, inside, sources, store)))
    current += concat("storeDir: ", json_string(store), "\n");
  const std::string older_store =
      chosen_pnpm_store(host, project, {"npm_config_store_dir", "NPM_CONFIG_STORE_DIR"},
                        {host.home + "/.npmrc", settings + "/rc"}, usual);
  if (TRY(make_store_writable(layout, inside, sources, older_store)))
    older += concat("store-dir=", json_string(older_store), "\n");
  if (sources.image) return files;

  add_users_pnpm_programs(layout, inside, sources);
  const std::string prefix = join_path(variable(inside, "HOME"), kInstallPrefix);
  const std::string programs = json_string(prefix + "/bin");
  const std::string packages = json_string(prefix + "/share/pnpm");
  current += concat("globalBinDir: ", programs, "\nglobalDir: ", packages, "\n");
  older += concat("global-bin-dir=", programs, "\nglobal-dir=", packages, "\n");
  return files;
}

}  // namespace redoubt::rootfs
