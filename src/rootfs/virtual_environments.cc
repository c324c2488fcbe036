#include "rootfs/virtual_environments.h"

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <set>

#include "base/directory.h"
#include "base/encoding.h"
#include "base/path.h"
#include "rootfs/python_installation.h"
#include "rootfs/untrusted_path.h"

namespace redoubt::rootfs {
namespace {

constexpr size_t kMostSearchedDirectories = 128;
constexpr size_t kMostEnvironments = 32;
constexpr int kMostInterpreterLinks = 8;
// The directory's own st_size for about a thousand entries, which would be slow to list.
constexpr off_t kLargestListedDirectory = 32 * kKiB;

// Looks for pyvenv.cfg in few enough places not to slow a start. Paths are relative to the project.
class EnvironmentSearch {
 public:
  explicit EnvironmentSearch(const Directory& project) : project_(project) {}

  void consider(const std::string& path) {
    if (found_.size() < kMostEnvironments && project_.has(join_path(path, "pyvenv.cfg")))
      found_.insert(path);
  }

  void look_in(const std::string& directory) {
    for (const char* name : {".venv", "venv"}) consider(join_path(directory, name));
  }

  // Environments of any name, those of tox and nox, and those of a monorepo's packages.
  void look_beneath(const std::string& directory) {
    for (const std::string& child : children_of(directory)) {
      consider(child);
      if (found_.contains(child)) continue;
      look_in(child);
      const std::string name = base_name(child);
      if (name == ".tox" || name == ".nox") {
        for (const std::string& inner : children_of(child)) consider(inner);
      } else if (contains(Strings{"packages", "services", "apps", "libs", "projects"}, name)) {
        for (const std::string& inner : children_of(child)) look_in(inner);
      }
    }
  }

  const std::set<std::string>& found() const { return found_; }

 private:
  Strings children_of(const std::string& path) {
    Strings children;
    const auto directory = project_.subdirectory(path);
    if (!directory ||
        file_status(directory->fd()).value_or(FileStatus{}).st_size > kLargestListedDirectory)
      return children;
    for (const DirectoryEntry& entry :
         directory->entries().value_or(std::vector<DirectoryEntry>())) {
      if (entry.type == DT_DIR && entry.name != ".git" && ++searched_ <= kMostSearchedDirectories)
        children.push_back(join_path(path, entry.name));
    }
    return children;
  }

  const Directory& project_;
  std::set<std::string> found_;
  size_t searched_ = 0;
};

std::set<std::string> find_environments(const Directory& project, const store::Host& host) {
  EnvironmentSearch search(project);
  const auto relative = [&](const std::string& path) {
    return relative_path(path, project.path());
  };
  for (const char* name : {"VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"}) {
    const std::string value = variable(host.environment, name);
    if (value.empty()) continue;
    const std::string path = real_path(absolute_path(project.path(), value)).value_or("");
    if (is_within(path, project.path())) search.consider(relative(path));
  }
  const std::string start =
      is_within(host.directory, project.path()) ? relative(host.directory) : "";
  for (std::string at = start; !at.empty(); at = parent_path(at)) search.look_in(at);
  search.look_in("");
  if (!start.empty()) search.look_beneath(start);
  search.look_beneath("");
  return search.found();
}

std::string pyvenv_setting(const std::string& text, std::string_view key) {
  for (const std::string& line : split(text, '\n')) {
    const Halves halves = cut(line, '=');
    if (equal_ignoring_case(trim(halves.before), key)) return std::string(trim(halves.after));
  }
  return {};
}

// The first target of bin/python's links that is outside the project. Empty if it is a copy.
std::string linked_interpreter(const Directory& project, const std::string& environment) {
  std::string path = join_path(environment, "bin/python");
  for (int hop = 0; hop < kMostInterpreterLinks; ++hop) {
    const auto target = project.link_target(path);
    if (!target) break;
    std::string named = absolute_path(project.path_of(parent_path(path)), *target);
    if (!is_within(named, project.path())) return named;
    path = relative_path(named, project.path());
  }
  return {};
}

// A copy finds its standard library from the directory that pyvenv.cfg calls its home.
Strings interpreters_in_home(const std::string& settings) {
  const std::string home = pyvenv_setting(settings, "home");
  if (!home.starts_with('/') || home.find('\0') != std::string::npos) return {};
  const Strings version =
      split(pyvenv_setting(settings, "version") + pyvenv_setting(settings, "version_info"), '.');
  Strings paths = {absolute_path(home, "python3"), absolute_path(home, "python")};
  if (version.size() > 1 && parse_unsigned(version[0]) && parse_unsigned(version[1]))
    paths.insert(paths.begin(), absolute_path(home, concat("python", version[0], ".", version[1])));
  return paths;
}

class InterpreterFinder {
 public:
  InterpreterFinder(Layout& layout, const store::Host& host, const MountTable& mounts,
                    const Directory& project, const std::string& state)
      : layout_(layout), host_(host), mounts_(mounts), project_(project), state_(state) {}

  std::optional<Error> add_environment(const std::string& path) {
    const std::string file = join_path(path, "pyvenv.cfg");
    const Result<std::string> text =
        decode_text(project_.read(file, 64 * kKiB).value_or(""), file, InvalidUtf8::kKeep);
    const std::string linked = linked_interpreter(project_, path);
    if (!text && linked.empty()) return text.error();
    const std::string settings = text.value_or("");
    const Strings named = linked.empty() ? interpreters_in_home(settings) : Strings{linked};
    bool exists_outside = false;
    for (const std::string& name : named) {
      const std::string real = resolve(name);
      exists_outside = exists_outside || !real.empty();
      if (real.empty() || !add_interpreter(name, real)) continue;
      // Python looks for its library by this spelling, which may have other links in it.
      for (const std::string& other : interpreters_in_home(settings)) {
        if (other != name && resolve(other) == real) layout_.follow(other, project_.path());
      }
      if (!without_packages_.contains(real) ||
          !equal_ignoring_case(pyvenv_setting(settings, "include-system-site-packages"), "true"))
        return std::nullopt;
      return Error{.message = path + " lacks the packages of its base Python inside the sandbox",
                   .fix = "put that Python's bin directory on PATH"};
    }
    if (!exists_outside) return std::nullopt;
    return Error{.message = path +
                            " will not work inside the sandbox: what it names as its "
                            "interpreter is not plainly an installed Python",
                 .fix = "make it anew, or put your Python's bin directory on PATH"};
  }

 private:
  // Sandboxes write their homes, in the state directory, and could lay a trail of links there.
  std::string resolve(const std::string& path) const {
    return resolve_untrusted_path(path, mounts_, host_.real_home, {state_});
  }

  // Another user could put a link in place of a part, between the checks and the mount.
  bool is_from_a_trusted_owner(const std::string& prefix) const {
    const auto status = file_status(prefix);
    const auto of_project = file_status(project_.fd());
    return status && of_project && (status->st_mode & S_IWOTH) == 0 &&
           contains(std::array<uid_t, 3>{0, geteuid(), of_project->st_uid}, status->st_uid);
  }

  bool add_interpreter(const std::string& named, const std::string& real) {
    if (is_within(real, project_.path())) return true;
    if (!is_python_name(base_name(named)) || !is_python_name(base_name(real))) return false;
    if (layout_.shows(real)) return layout_.follow(named, project_.path()) == real;
    const auto python = PythonInstallation::at(real, host_.real_home);
    if (!python || !is_from_a_trusted_owner(python->prefix()) ||
        layout_.follow(named, project_.path()) != real) {
      return false;
    }
    python->show(layout_);
    without_packages_.insert(real);
    return true;
  }

  Layout& layout_;
  const store::Host& host_;
  const MountTable& mounts_;
  const Directory& project_;
  const std::string& state_;
  std::set<std::string> without_packages_;
};

}  // namespace

std::vector<Error> add_project_interpreters(Layout& layout, const store::Host& host,
                                            const MountTable& host_mounts,
                                            const std::string& project, const std::string& state) {
  std::vector<Error> notices;
  const auto directory = Directory::open(project);
  if (!directory) return notices;
  InterpreterFinder finder(layout, host, host_mounts, *directory, state);
  for (const std::string& path : find_environments(*directory, host)) {
    if (auto notice = finder.add_environment(path)) notices.push_back(std::move(*notice));
  }
  return notices;
}

}  // namespace redoubt::rootfs
