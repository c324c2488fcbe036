#include "rootfs/git_settings.h"

#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "workspace/host_git.h"

namespace redoubt::rootfs {
namespace {

constexpr std::string_view kCopiedKeys[] = {
    // Who makes a commit.
    "user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
    // What counts as a change.
    "core.autocrlf", "core.eol", "core.safecrlf", "core.filemode", "core.symlinks",
    "core.ignorecase", "diff.ignoresubmodules", "diff.renames", "filter.lfs.clean",
    "filter.lfs.smudge", "filter.lfs.process", "filter.lfs.required",
    // How it is shown.
    "core.quotepath", "status.showuntrackedfiles", "status.short", "status.branch",
    "status.renames", "status.relativepaths", "status.showstash", "status.submodulesummary",
    // How history is made.
    "init.defaultbranch", "pull.rebase", "pull.ff", "push.default", "merge.conflictstyle"};

using Settings = std::map<std::string, std::string>;

std::string quoted(const std::string& value) {
  return concat(
      '"', replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"),
      '"');
}

std::string format_setting(const std::string& key, const std::string& value) {
  const size_t last_dot = key.rfind('.');
  const Halves section = cut(std::string_view(key).substr(0, last_dot), '.');
  return concat("[", section.before, section.found ? " " + quoted(std::string(section.after)) : "",
                "]\n\t", key.substr(last_dot + 1), " = ", quoted(value), "\n");
}

// Asks git for the settings that are copied, each as its key, a line feed and its value.
Result<Strings> ask_git(const store::Host& host, const std::string& project,
                        const std::string& directory) {
  const workspace::HostGit git(host.environment, project);
  const Strings query = {"config", "-z", "--list", "--show-scope"};
  const Strings tokens = split(TRY(git.run(directory, query)), '\0');
  Strings settings;
  for (size_t i = 0; i + 1 < tokens.size(); i += 2) {
    // A repository's own settings are inside already, but a file that they include is not.
    if (tokens[i] != "global" && tokens[i] != "system" && !tokens[i + 1].starts_with("user."))
      continue;
    const Halves setting = cut(tokens[i + 1], '\n');
    if (contains(kCopiedKeys, setting.before) || setting.before == "core.excludesfile" ||
        setting.before == "core.attributesfile") {
      settings.push_back(concat(setting.before, "\n", setting.found ? setting.after : "true"));
    }
  }
  return settings;
}

std::string repository_settings(const std::string& project) {
  const std::string common = project.empty() ? "" : workspace::find_git_directories(project).common;
  if (common.empty() || !is_regular_file(common + "/config")) return {};
  return read_file(common + "/config").value_or("");
}

// With includes, people choose their e-mail address by directory, so git is asked in the project.
// Without, the answer depends on these files alone, and git need not run again.
Settings read_users_settings(const store::Host& host, const store::FactCache& facts,
                             const std::string& project, const Strings& sources) {
  std::string inputs;
  for (const std::string& path : sources) inputs += read_file(path).value_or("") + '\0';
  const bool includes = has_text(lower_case(inputs + repository_settings(project)), "[include");
  for (const char* name : {"PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"}) {
    inputs += variable(host.environment, name) + '\0';
  }
  for (const std::string_view key : kCopiedKeys) inputs += key;

  const Strings found =
      includes ? ask_git(host, project, project.empty() ? "/" : project).value_or(Strings())
               : facts.get("git settings", inputs, [&] { return ask_git(host, project, "/"); });
  Settings settings;
  for (const std::string& setting : found) {
    const Halves halves = cut(setting, '\n');
    settings[std::string(halves.before)] = halves.after;
  }
  return settings;
}

}  // namespace

void turn_off_signing(Environment& inside, const std::string& project) {
  // Turn signing off even if the repository does not ask for it now: a sync may bring in other
  // settings.
  if (repository_settings(project).empty()) return;
  uint64_t count = parse_unsigned(variable(inside, "GIT_CONFIG_COUNT")).value_or(0);
  for (const char* key :
       {"commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated", "push.gpgsign"}) {
    inside[concat("GIT_CONFIG_KEY_", count)] = key;
    inside[concat("GIT_CONFIG_VALUE_", count)] = "false";
    inside["GIT_CONFIG_COUNT"] = concat(++count);
  }
}

void add_git_settings(Layout& layout, const store::Host& host, const store::FactCache& facts,
                      const std::string& project, const std::string& more) {
  const std::string directory = host.directory_from("XDG_CONFIG_HOME", ".config") + "/git";
  const Strings sources = {host.directory_from("GIT_CONFIG_GLOBAL", ".gitconfig"),
                           directory + "/config",
                           host.directory_from("GIT_CONFIG_SYSTEM", "/etc/gitconfig")};
  const Settings settings = std::ranges::any_of(sources, is_regular_file)
                                ? read_users_settings(host, facts, project, sources)
                                : Settings();

  std::string text;
  for (const auto& [key, value] : settings) {
    if (contains(kCopiedKeys, key)) text += format_setting(key, value);
  }
  for (const auto& [key, name] :
       {std::pair{"core.excludesfile", "ignore"}, {"core.attributesfile", "attributes"}}) {
    const auto named = settings.find(key);
    const std::string path = named == settings.end() ? join_path(directory, name) : named->second;
    // A relative one is the project's, and may be a link to anything.
    if (!path.starts_with('/') && !path.starts_with("~/")) continue;
    const std::string real = Layout().follow(expand_path("/", host.home, path), project);
    if (!is_regular_file(real)) continue;
    layout.add_file(concat("/etc/git", name), read_file(real).value_or(""));
    text += format_setting(key, concat("/etc/git", name));
  }
  // A mirrored file has another inode and change time than the index says, and git would read each.
  if (!project.empty())
    text +=
        format_setting("core.checkstat", "minimal") + format_setting("core.trustctime", "false");
  text += more;
  if (!text.empty()) layout.add_file("/etc/gitconfig", text);
}

}  // namespace redoubt::rootfs
