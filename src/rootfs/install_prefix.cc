#include "rootfs/install_prefix.h"

#include "base/directory.h"
#include "base/json.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

// Each with the part of the prefix that it names. Yarn 1 reads npm's.
constexpr std::pair<const char*, const char*> kPrefixVariables[] = {
    {"NPM_CONFIG_PREFIX", ""},
    {"PYTHONUSERBASE", ""},
    {"CARGO_INSTALL_ROOT", ""},
    {"GEM_HOME", ""},
    {"UV_TOOL_DIR", "share/uv/tools"},
    {"UV_TOOL_BIN_DIR", "bin"},
    {"UV_PYTHON_BIN_DIR", "bin"},
    {"PIPX_HOME", "share/pipx"},
    {"PIPX_BIN_DIR", "bin"}};

// After `pip install`, pyenv's own hook rewrites its shims, and fails where they are read-only.
// pyenv reads this one later, and it undoes that hook.
constexpr const char* kPyenvHookPath = "/etc/pyenv.d/exec/read-only-shims.bash";
constexpr const char* kPyenvHook = R"sh(if [ -n "$PYENV_REHASH_REAL_COMMAND" ]; then
  PYENV_COMMAND_PATH="$(pyenv-which "$PYENV_COMMAND")"
  PYENV_BIN_PATH="${PYENV_COMMAND_PATH%/*}"
fi
)sh";

// Inserts it before the host's directories, so that a newly installed version wins. The project's
// own directories and an active virtual environment stay in front.
void put_on_search_path(Environment& inside, const std::string& directory,
                        const std::string& project) {
  const std::string environment = variable(inside, "VIRTUAL_ENV");
  std::string& path = inside["PATH"];
  size_t at = 0;
  while (true) {
    const Halves entry = cut(std::string_view(path).substr(at), ':');
    const auto is_in = [&](const std::string& tree) {
      return !tree.empty() && is_within(entry.before, tree);
    };
    if (!entry.found || !(is_in(project) || is_in(environment))) break;
    at += entry.before.size() + 1;
  }
  path.insert(at, directory + ":");
}

bool is_read_only_inside(const Layout& layout, const std::string& path) {
  const auto real = real_path(path);
  return real && layout.shows(*real);
}

// Python has one user site, so the packages in the user's own are added to the sandbox's.
void add_users_site_packages(Layout& layout, const std::string& library,
                             const std::string& prefix) {
  if (!is_read_only_inside(layout, library)) return;
  const auto entries = Directory::open(library).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    if (!entry.name.starts_with("python") && !entry.name.starts_with("pypy")) continue;
    const std::string site = entry.name + "/site-packages";
    layout.add_file(
        concat(prefix, "/lib/", site, "/host-packages.pth"),
        concat("import site; site.addsitedir(", json_string(join_path(library, site)), ")\n"));
  }
}

}  // namespace

std::string home_mount_point(const Environment& inside, const store::Host& host) {
  const std::string home = variable(inside, "HOME");
  return home == host.home ? host.real_home : home;
}

void add_install_prefix(Layout& layout, Environment& inside, const store::Host& host,
                        const std::string& project) {
  const std::string home = variable(inside, "HOME");
  // A policy may have set HOME to a place where nothing is mounted.
  if (home != host.home && home != host.real_home && home != "/home/agent") return;
  const std::string prefix = join_path(home, kInstallPrefix);
  const std::string real_prefix = join_path(home_mount_point(inside, host), kInstallPrefix);
  // npx fails where the prefix has no lib.
  layout.add({.kind = backend::Mount::Kind::kDirectory, .target = real_prefix + "/lib"});
  for (const auto& [name, part] : kPrefixVariables) inside.emplace(name, join_path(prefix, part));
  // PEP 668 keeps pip from harming the system's Python, which is read-only here.
  inside.emplace("PIP_BREAK_SYSTEM_PACKAGES", "1");
  add_users_site_packages(layout, host.home + "/.local/lib", real_prefix);
  if (has_text(inside["PATH"], "/shims")) layout.add_file(kPyenvHookPath, kPyenvHook);
  put_on_search_path(inside, prefix + "/bin", project);

  // These two change more than where a program goes, so they are set only where they must be. With
  // GOBIN, Go installs nothing that it has cross-compiled.
  if (is_read_only_inside(layout, host.home + "/.config/yarn/global/node_modules"))
    inside.emplace("YARN_GLOBAL_FOLDER", prefix + "/share/yarn");
  if (is_read_only_inside(layout, host.home + "/go/bin")) {
    inside.emplace("GOBIN", prefix + "/bin");
  } else {
    inside["PATH"] += concat(":", home, "/go/bin");
  }
}

}  // namespace redoubt::rootfs
