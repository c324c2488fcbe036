#include "store/project.h"

#include "base/file.h"
#include "base/path.h"
#include "workspace/host_git.h"

namespace redoubt::store {
namespace {

constexpr std::string_view kSystemDirectories[] = {"/",    "/etc", "/usr",     "/var", "/run",
                                                   "/tmp", "/opt", "/var/tmp", "/home"};

uid_t owner_of(const std::string& path) {
  return file_status(path).value_or(FileStatus{}).st_uid;
}

bool is_too_wide(const Host& host, const std::string& path) {
  return is_within(host.real_home, path) || contains(kSystemDirectories, path);
}

// Its first parts may be links, though its end does not exist yet.
std::string resolve_what_exists(const std::string& path) {
  if (auto real = real_path(path); real || path == "/") return real.value_or(path);
  return join_path(resolve_what_exists(parent_path(path)), base_name(path));
}

}  // namespace

std::string enclosing_project(const Host& host) {
  const uid_t owner = owner_of(host.directory);
  for (std::string at = host.directory; !is_too_wide(host, at) && owner_of(at) == owner;
       at = parent_path(at)) {
    if (workspace::find_git_directories(at).common.empty()) continue;
    // People keep their dotfiles in a repository.
    return host.contains_a_home(at) ? host.directory : at;
  }
  return host.directory;
}

Result<std::string> choose_project(const Host& host, const std::string& named) {
  std::string project = named.empty()
                            ? enclosing_project(host)
                            : TRY(or_fix(real_path(expand_path(host.directory, host.home, named)),
                                         "give --workspace a directory that exists"));
  if (!is_directory(project)) {
    return fail(project + " is not a directory", "give --workspace the project's directory");
  }
  if (const bool home = host.contains_a_home(project); home || is_too_wide(host, project)) {
    return fail(concat(project, " cannot be the workspace: the sandbox would see ",
                       home ? "your whole home directory" : "other programs' files"),
                "change to a project's directory, name one with --workspace DIR, or use "
                "--no-workspace");
  }
  const std::string state = resolve_what_exists(host.state_path());
  if (is_within(state, project) || is_within(project, state)) {
    return fail(concat("the workspace ", project, " overlaps redoubt's own state in ", state),
                "set REDOUBT_HOME to a directory outside the project");
  }
  return project;
}

}  // namespace redoubt::store
