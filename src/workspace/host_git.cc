#include "workspace/host_git.h"

#include <grp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/path.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMaxOutput = 1024 * kMiB;
constexpr size_t kMaxPathArguments = 200;

// The path that a file of git's own names, relative to `base`.
std::string named_path(const std::string& base, const std::string& file, std::string_view label) {
  if (!is_regular_file(file)) return {};
  const std::string text = read_file(file, 8 * kKiB).value_or("");
  if (text.empty() || !text.starts_with(label)) return {};
  const std::string_view path = trim(std::string_view(text).substr(label.size()));
  return real_path(path.starts_with('/') ? std::string(path) : join_path(base, path)).value_or("");
}

bool names_work_tree(const std::string& git_directory, const std::string& work_tree) {
  if (!is_regular_file(git_directory + "/config")) return false;
  for (const std::string& line : split(read_file(git_directory + "/config").value_or(""), '\n')) {
    const Halves setting = cut(line, '=');
    const std::string value = replace_all(std::string(trim(setting.after)), "\"", "");
    if (trim(setting.before) == "worktree" && absolute_path(git_directory, value) == work_tree) {
      return true;
    }
  }
  return false;
}

Result<> become_owner(const std::string& directory) {
  const auto status = file_status(directory);
  if (geteuid() != 0 || !status || status->st_uid == 0) return {};
  TRY(check(setgroups(0, nullptr), "cannot drop root's groups"));
  TRY(check(setgid(status->st_gid), "cannot change group"));
  return check(setuid(status->st_uid), "cannot change user");
}

// However we are killed, git gets to remove its lock files.
Result<> end_gently_with_parent() {
  TRY(check(setpgid(0, 0), "cannot start a process group"));
  return check(prctl(PR_SET_PDEATHSIG, SIGTERM), "cannot follow the parent process");
}

}  // namespace

GitDirectories find_git_directories(const std::string& work_tree) {
  const std::string dot_git = join_path(work_tree, ".git");
  const auto is_repository = [](const std::string& path) {
    return is_regular_file(path + "/HEAD") && is_directory(path + "/objects");
  };
  if (is_repository(dot_git)) {
    const std::string real = real_path(dot_git).value_or("");
    return is_within(real, work_tree) ? GitDirectories{real, real} : GitDirectories{};
  }
  const std::string own = named_path(work_tree, dot_git, "gitdir:");
  if (own.empty()) return {};
  if (is_repository(own) && (is_within(own, work_tree) || names_work_tree(own, work_tree))) {
    return {.own = own, .common = own};
  }
  const std::string common = named_path(own, own + "/commondir", "");
  const bool points_back = named_path(own, own + "/gitdir", "") == dot_git;
  if (points_back && parent_path(own) == common + "/worktrees" && is_repository(common)) {
    return {.own = own, .common = common};
  }
  return {};
}

HostGit::HostGit(const Environment& environment, std::string project, HostServices* services)
    : project_(std::move(project)), services_(services), users_environment_(environment) {
  // Those that name a repository or an index would lead git away from the one that we mean.
  std::erase_if(users_environment_, [](const auto& entry) {
    return entry.first.starts_with("GIT_") && !entry.first.starts_with("GIT_CONFIG") &&
           !entry.first.starts_with("GIT_COMMITTER");
  });
  users_environment_["PATH"] = search_path_outside(variable(environment, "PATH"), project_);
  for (const char* name : {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM",
                           "GIT_CONFIG_NOSYSTEM", "PATH"}) {
    if (environment.contains(name)) environment_[name] = variable(environment, name);
  }
  environment_.insert({{"LC_ALL", "C"},
                       {"GIT_OPTIONAL_LOCKS", "0"},
                       {"GIT_NO_REPLACE_OBJECTS", "1"},
                       {"GIT_ALLOW_PROTOCOL", ""}});
}

std::string HostGit::program() const {
  return find_program("git", search_path_outside(variable(environment_, "PATH"), project_));
}

Strings HostGit::look_up(HostServices::Fact fact, const std::string& subject) const {
  return services_ != nullptr ? services_->look_up(fact, subject) : look_up_on_host(fact, subject);
}

GitDirectories HostGit::directories_of(const std::string& work_tree) const {
  // Only a .git file leads to files that have to be read.
  if (!is_regular_file(join_path(work_tree, ".git"))) return find_git_directories(work_tree);
  const Strings found = look_up(HostServices::Fact::kGitDirectories, work_tree);
  return {found.at(0), found.at(1)};
}

void HostGit::note_unreadable_objects(const std::string& objects) const {
  if (services_ != nullptr) services_->look_up(HostServices::Fact::kObjectsUnreadable, objects);
}

Result<std::string> run_git_program(Program program, int also_fine) {
  if (program.path.empty()) return fail("git is not installed", "install git");
  const Fd complaints = TRY(memory_file(""));
  program.descriptors[STDERR_FILENO] = complaints.get();
  ProgramOutput output = TRY(run_for_output(std::move(program), kMaxOutput));
  if (output.status == 0 || output.status == also_fine) return std::move(output.text);
  std::string words(400, '\0');
  words.resize(std::max<ssize_t>(pread(complaints.get(), words.data(), words.size(), 0), 0));
  return fail(concat("git: ", words.empty() ? concat("status ", output.status)
                                            : replace_all(std::string(trim(words)), "\n", "; ")));
}

Result<std::string> HostGit::run(const std::string& directory, const Strings& arguments, int input,
                                 int also_fine) const {
  return run({directory, arguments, also_fine}, input);
}

Result<std::string> HostGit::run(const GitCall& call, int input) const {
  if (services_ != nullptr) return services_->run_git(call, input);
  if (call.as_user) return run_as_user(call, input, false);
  Strings words = {"git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"};
  words.insert(words.end(), call.arguments.begin(), call.arguments.end());
  return run_git_program(
      {.path = program(),
       .arguments = std::move(words),
       .environment = environment_,
       .descriptors = {input, -1, -1},
       .directory = call.directory,
       .prepare = [&] { return become_owner(call.directory).and_then(end_gently_with_parent); }},
      call.also_fine);
}

Result<std::string> HostGit::run_with_input(const std::string& directory, const Strings& arguments,
                                            std::string_view input, int also_fine) const {
  return run(directory, arguments, TRY(memory_file(input)).get(), also_fine);
}

Result<std::string> HostGit::run_as_user(const std::string& directory, const Strings& arguments,
                                         const Environment& more, std::string_view input,
                                         bool talks) const {
  const Fd given = TRY(memory_file(input));
  const GitCall call{
      .directory = directory, .arguments = arguments, .as_user = true, .variables = more};
  return talks ? run_as_user(call, given.get(), true) : run(call, given.get());
}

Result<std::string> HostGit::run_as_user(const GitCall& call, int input, bool talks) const {
  Program git{.path = program(),
              .arguments = {"git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"},
              .environment = call.variables,
              .descriptors = {input, -1, -1},
              .directory = call.directory,
              .prepare = [&] { return become_owner(call.directory); }};
  git.arguments.insert(git.arguments.end(), call.arguments.begin(), call.arguments.end());
  git.environment.insert(users_environment_.begin(), users_environment_.end());
  if (!talks || git.path.empty()) return run_git_program(std::move(git), 0);
  git.descriptors = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  if (const int status = wait_for_exit(TRY(spawn(git))))
    return fail(concat("git: status ", status));
  return std::string();
}

std::string HostGit::setting(const std::string& directory, const std::string& key,
                             bool is_flag) const {
  Strings query = {"--git-dir=.", "config", "--get", key};
  if (is_flag) query.insert(query.begin() + 2, "--type=bool");
  return std::string(trim(run(directory, query).value_or("")));
}

PathSet HostGit::tracked_among(const std::string& work_tree, const Strings& paths) const {
  if (paths.empty()) return {};
  Strings arguments = {"--literal-pathspecs", "ls-files", "-z", "--"};
  if (paths.size() <= kMaxPathArguments)
    arguments.insert(arguments.end(), paths.begin(), paths.end());
  const Strings tracked = split(run(work_tree, arguments).value_or(""), '\0');
  return {tracked.begin(), tracked.end()};
}

PathSet HostGit::ignored_among(const std::string& work_tree, const Strings& paths) const {
  if (paths.empty()) return {};
  // The "./" keeps a name that begins with a colon from being read as a directive.
  std::string input;
  for (const std::string& path : paths) input += concat("./", path, '\0');
  const auto output =
      run_with_input(work_tree, {"check-ignore", "--no-index", "--stdin", "-z"}, input, 1);
  PathSet ignored;
  for (const std::string& path : split(output.value_or(""), '\0')) ignored.insert(path.substr(2));
  return ignored;
}

}  // namespace redoubt::workspace
