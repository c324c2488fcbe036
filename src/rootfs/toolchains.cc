#include "rootfs/toolchains.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/directory.h"
#include "base/glob.h"
#include "base/path.h"
#include "rootfs/browser_caches.h"
#include "rootfs/sdks.h"
#include "rootfs/system_links.h"
#include "rootfs/version_managers.h"
#include "workspace/hiding/credential_files.h"

namespace redoubt::rootfs {
namespace {

using Names = std::span<const std::string_view>;

// The parts of an installation prefix that are code. Settings, credentials, caches and history lie
// beside these, under other names.
constexpr std::string_view kInstallationParts[] = {
    "bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share",
    // Of a virtual environment, conda, Homebrew, Maven, Java 8 and CUDA.
    "pyvenv.cfg", "ssl", "condabin", "compiler_compat", "Cellar", "opt", "Homebrew", "boot", "jre",
    "nvvm", "targets",
    // A compiler keeps each target's headers and libraries under the target's name.
    "*-linux-gnu*", "*-linux-musl*", "*-none-*", "*-elf", "*-w64-mingw32"};
// Beside a program that was unpacked into a directory of its own.
constexpr std::string_view kLibraryParts[] = {"lib", "lib64", "libexec"};
// In ~/.local, share is where applications keep keyrings and history.
constexpr std::string_view kLocalParts[] = {"bin", "lib", "lib64", "libexec", "include"};
// Of pyenv, rbenv, asdf, mise and the like, which put a directory of shims on PATH.
constexpr std::string_view kManagerParts[] = {"shims",    "bin",     "lib",      "libexec",
                                              "versions", "version", "installs", "plugins",
                                              "pyenv.d",  "rbenv.d"};

// The only interpreters that a program from outside PATH may bring in from elsewhere.
constexpr std::string_view kInterpreters[] = {"python*", "pypy*", "node", "bun",  "deno", "ruby*",
                                              "perl*",   "php*",  "lua*", "java", "*sh"};

constexpr size_t kMostLoosePrograms = 200;

std::vector<DirectoryEntry> entries_of(const std::string& directory) {
  return Directory::open(directory)
      .and_then(&Directory::entries)
      .value_or(std::vector<DirectoryEntry>());
}

bool is_among(Names parts, std::string_view name) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return part.starts_with('*') ? glob_matches(part, name) : part == name;
  });
}

bool is_program(const std::string& path) {
  return is_regular_file(path) && access(path.c_str(), X_OK) == 0;
}

std::string first_line(const std::string& path) {
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  std::string start(256, '\0');
  start.resize(file ? read_some(file->get(), start.data(), start.size()).value_or(0) : 0);
  return std::string(cut(start, '\n').before);
}

bool is_interpreter(const std::string& path) {
  const std::string name = base_name(path);
  return !name.ends_with(".sh") &&
         std::ranges::any_of(kInterpreters,
                             [&](std::string_view pattern) { return glob_matches(pattern, name); });
}

bool is_program_directory(const std::string& path) {
  const std::string name = base_name(path);
  return name == "bin" || name == "sbin" || name == "condabin";
}

// Go and Java need nearly all of their trees, and keep nothing of the user's in them.
bool is_self_contained(const std::string& prefix) {
  return (is_regular_file(prefix + "/VERSION") && is_directory(prefix + "/pkg/tool")) ||
         (is_regular_file(prefix + "/release") && is_regular_file(prefix + "/lib/modules"));
}

class ToolchainFinder {
 public:
  ToolchainFinder(Layout& layout, const store::Host& host, const MountTable& mounts,
                  const store::FactCache& facts, std::string project)
      : layout_(layout), host_(host), mounts_(mounts), memo_(facts), project_(std::move(project)) {}

  void add_search_directory(const std::string& entry) {
    const std::string directory = follow(entry);
    if (directory.empty() || is_on_windows_drive(directory) || !is_directory(directory)) return;
    if (layout_.shows(directory)) {
      follow_links_in(directory);
    } else if (base_name(directory) == "shims") {
      show_parts(parent_path(directory), kManagerParts);
      follow_links_in(directory);
      follow_links_in(parent_path(directory) + "/bin");
    } else if (!add_installation(directory)) {
      add_loose_programs(directory);
    }
  }

  void add_program(const std::string& path) {
    const std::string program = follow(path);
    if (program.empty() || layout_.shows(program) || !is_program(program)) return;
    if (!add_installation(parent_path(program))) layout_.show(program);
    add_interpreter(program);
  }

  void add_command(const std::string& command) {
    const std::string path = has_text(command, "/")
                                 ? absolute_path(host_.directory, command)
                                 : find_program(command, variable(host_.environment, "PATH"));
    if (is_within(path, "/usr/bin") || is_within(path, "/bin")) return;
    is_vouched_for_ = !has_text(command, "/");
    if (!is_vouched_for_) add_program(path);
    if (const std::string program = follow(path); is_program(program)) add_interpreter(program);
    is_vouched_for_ = true;
  }

  // False where the sandbox has nothing at `root`, so that a variable which names it would mislead.
  bool add_sdk_root(const std::string& root) {
    if (is_in_project(root)) return true;
    const std::string real = follow(root);
    if (real.empty()) return false;
    if (!layout_.shows(real) && add_sdk(real)) return true;
    add_search_directory(root + "/bin");
    return layout_.shows(real) || layout_.shows(follow(root + "/bin"));
  }

  // False where the sandbox is better off with the tool's default. A relative path, and
  // Playwright's "0", stand for a place in the project.
  bool add_browsers(const BrowserCache& cache) {
    for (const std::string& browser : cache.browsers) show(browser);
    return !cache.is_default && (!cache.browsers.empty() || !cache.directory.starts_with('/') ||
                                 is_in_project(cache.directory));
  }

  void show(const std::string& path) {
    const std::string real = follow(path);
    if (real.empty() || is_too_wide(real) || backend::is_kernel_interface(real)) return;
    if (is_within(real, "/nix/store")) {
      layout_.show("/nix/store", backend::Mount::Kind::kSystem);
    } else if (access(real.c_str(), R_OK) == 0 && (is_directory(real) || is_regular_file(real))) {
      layout_.show(real);
    }
  }

 private:
  std::string follow(const std::string& path) {
    return path.starts_with('/') ? layout_.follow(path, project_) : std::string();
  }

  bool is_in_project(const std::string& path) const {
    return !project_.empty() && path.starts_with('/') &&
           is_within(real_path(path).value_or(path), project_);
  }

  bool is_too_wide(const std::string& directory) const {
    return is_within(host_.real_home, directory) || parent_path(directory) == "/";
  }

  // Under WSL, PATH has dozens of these, with nothing that a sandbox can run.
  bool is_on_windows_drive(const std::string& path) const {
    return std::ranges::any_of(mounts_, [&](const MountedFilesystem& mount) {
      return (mount.type == "9p" || mount.type == "drvfs") && mount.point.starts_with("/mnt/") &&
             is_within(path, mount.point);
    });
  }

  void show_parts(const std::string& prefix, Names parts) {
    for (const DirectoryEntry& entry : entries_of(prefix)) {
      if (!is_among(parts, entry.name)) continue;
      const std::string path = join_path(prefix, entry.name);
      if (entry.type == DT_LNK && !may_follow_part(path)) continue;
      if (entry.name == "share" && contains_users_data(path)) continue;
      if (const std::string keys = entry.name == "ssl" ? follow(path + "/private") : "";
          !keys.empty()) {
        layout_.hide(keys);
      }
      show(path);
    }
  }

  // A part of a prefix may be a link to another disk. If the target has another name, it could be
  // anything.
  bool may_follow_part(const std::string& link) const {
    const std::string real = real_path(link).value_or("");
    const std::string name = base_name(link);
    const bool is_within_prefix = is_within(real, parent_path(link)) && real != parent_path(link) &&
                                  !relative_path(real, parent_path(link)).starts_with('.');
    return is_within_prefix || layout_.shows(real) || is_within(real, "/nix/store") ||
           (is_vouched_for_ && base_name(real) == name);
  }

  // Whether it contains the user's data directory under another name, as when ~/.local is a link.
  bool contains_users_data(const std::string& directory) const {
    const std::string real = real_path(directory).value_or(directory);
    const Strings places = {host_.home + "/.local/share",
                            host_.directory_from("XDG_DATA_HOME", ".local/share")};
    return std::ranges::any_of(places, [&](const std::string& place) {
      return is_within(real_path(place).value_or(place), real);
    });
  }

  bool add_sdk(const std::string& root) {
    const Names parts = is_within(host_.real_home, root) ? Names() : sdk_parts(root);
    if (!parts.empty()) show_parts(root, parts);
    return !parts.empty();
  }

  // For a directory of programs. False where its shape does not tell what else they need.
  bool add_installation(const std::string& directory) {
    const std::string prefix = parent_path(directory);
    if (const size_t at = directory.find("/node_modules/"); at != std::string::npos) {
      show(directory.substr(0, at) + "/node_modules");
    } else if (is_program_directory(directory)) {
      show(directory);
      add_prefix(prefix);
    } else if (add_sdk(directory)) {
      return true;
    } else if (is_within(directory, "/nix/store") || is_within(prefix, "/opt") ||
               directory == variable(host_.environment, "PNPM_HOME")) {
      show(directory);
    } else {
      return false;
    }
    follow_links_in(directory);
    return true;
  }

  void add_prefix(const std::string& prefix) {
    if (is_too_wide(prefix) && prefix != "/opt") return;
    if (base_name(prefix) == ".local") {
      show_parts(prefix, kLocalParts);
    } else if (is_self_contained(prefix)) {
      show(prefix);
    } else {
      show_parts(prefix, kInstallationParts);
    }
    // Programs know a conda environment by this, but its files have channels' tokens and history.
    if (const std::string marker = prefix + "/conda-meta";
        is_directory(marker) && !layout_.shows(marker)) {
      layout_.add_file(marker + "/history", "");
    }
  }

  // A directory such as ~/scripts or ~/Downloads has more in it than programs.
  void add_loose_programs(const std::string& directory) {
    if (is_too_wide(directory)) return;
    show_parts(directory, kLibraryParts);
    for (const std::string& package : dotnet_tool_packages(directory)) show(package);
    size_t added = 0;
    for (const DirectoryEntry& entry : entries_of(directory)) {
      const std::string path = join_path(directory, entry.name);
      if (workspace::credential_kind(entry.name) != workspace::CredentialKind::kNone ||
          !is_program(path))
        continue;
      if (++added > kMostLoosePrograms) return;
      // On a disk from Windows, every file is executable.
      const std::string start = first_line(path);
      if (start.starts_with("#!") || start.starts_with("\177ELF")) add_program(path);
    }
  }

  void follow_links_in(const std::string& directory) {
    if (is_within(directory, "/nix/store") || !visited_.insert(directory).second) return;
    if (is_within(directory, "/usr")) {
      for (const std::string& link : links_leaving_system(directory, memo_)) add_program(link);
      return;
    }
    // The scripts of one installation use its interpreter. Those in ~/bin may each have their own.
    const bool is_mixed =
        parent_path(directory) == host_.real_home || directory.ends_with("/.local/bin");
    for (const DirectoryEntry& entry : entries_of(directory)) {
      const std::string path = join_path(directory, entry.name);
      if (entry.type == DT_LNK) {
        const std::string target = read_link(AT_FDCWD, path).value_or("");
        const bool leads_out =
            target.starts_with('/') || !layout_.shows(absolute_path(directory, target));
        if (leads_out && (is_vouched_for_ || is_interpreter(real_path(path).value_or(""))))
          add_program(path);
      } else if (entry.type == DT_DIR ? is_private_directory(entry.name)
                                      : is_private(entry.name) && !is_program(path)) {
        layout_.hide(path);
      } else if (is_mixed && entry.type == DT_REG) {
        add_interpreter(path);
      }
    }
  }

  static bool is_private(const std::string& name) {
    return workspace::credential_kind(name) != workspace::CredentialKind::kNone ||
           name.ends_with("history");
  }

  static bool is_private_directory(const std::string& name) {
    return name == ".git" ||
           workspace::credential_kind(name + "/file") != workspace::CredentialKind::kNone;
  }

  // A script of pipx's or of a virtual environment names its own Python.
  void add_interpreter(const std::string& script) {
    const std::string line = first_line(script);
    if (!line.starts_with("#!") || !visited_.insert(script).second) return;
    const std::string interpreter(cut(trim(std::string_view(line).substr(2)), ' ').before);
    if (is_within(interpreter, "/usr/bin") || is_within(interpreter, "/bin")) return;
    if (!is_vouched_for_ && !is_interpreter(interpreter)) return;
    const std::string directory = follow(parent_path(interpreter));
    if (is_program(interpreter) && is_program_directory(directory) && !layout_.shows(directory)) {
      add_installation(directory);
    }
  }

  Layout& layout_;
  const store::Host& host_;
  const MountTable& mounts_;
  const store::FactCache& memo_;
  std::string project_;
  std::set<std::string> visited_;
  // The user runs what is on PATH unconfined anyway. A command from elsewhere may be an untrusted
  // download.
  bool is_vouched_for_ = true;
};

}  // namespace

bool is_installation_part(std::string_view name) {
  return is_among(kInstallationParts, name);
}

Environment add_toolchains(Layout& layout, const store::Host& host, const MountTable& host_mounts,
                           const store::FactCache& facts, const std::string& project,
                           const std::string& command) {
  ToolchainFinder finder(layout, host, host_mounts, facts, project);
  for (const std::string& entry : split(variable(host.environment, "PATH"), ':')) {
    finder.add_search_directory(entry);
  }
  if (!command.empty()) finder.add_command(command);
  Environment variables;
  for (const auto& [name, root] : host.environment) {
    if (names_an_sdk_root(name) && finder.add_sdk_root(root)) variables[name] = root;
  }
  for (const BrowserCache& cache : find_browser_caches(host)) {
    if (finder.add_browsers(cache)) variables[cache.variable] = cache.directory;
  }
  const ManagedFiles managed = find_managed_files(host, project);
  for (const std::string& path : managed.shown) finder.show(path);
  for (const auto& [path, content] : managed.generated) layout.add_file(path, content);
  return variables;
}

}  // namespace redoubt::rootfs
