#include "profiles/named_programs.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/path.h"
#include "base/unicode.h"
#include "workspace/hiding/credential_files.h"

namespace redoubt::profiles {
namespace {

constexpr std::string_view kCommandKeys[] = {"command", "args", "notify", "bash"};
constexpr std::string_view kScriptEndings[] = {".sh", ".bash", ".zsh", ".fish", ".py",
                                               ".js", ".mjs",  ".cjs", ".ts",   ".rb",
                                               ".pl", ".lua",  ".jq",  ".awk"};
// A sandbox has these already, from the host or of its own.
constexpr std::string_view kTreesInside[] = {"/usr", "/bin",  "/sbin", "/lib", "/lib64",
                                             "/dev", "/proc", "/sys",  "/tmp", "/run"};
constexpr std::string_view kPackageManifests[] = {"package.json", "pyproject.toml"};

// Splits as a shell would, and leaves out the files that output is redirected to.
Strings command_words(std::string_view command) {
  Strings words;
  std::string word;
  char quote = 0;
  bool is_escaped = false;
  bool is_output = false;
  for (const char byte : concat(command, " ")) {
    const bool is_literal = std::exchange(is_escaped, false);
    if (!is_literal && byte == '\\' && quote != '\'') {
      is_escaped = true;
    } else if (!is_literal && (quote != 0 ? byte == quote : byte == '"' || byte == '\'')) {
      quote = quote == 0 ? byte : '\0';
    } else if (is_literal || quote != 0 || !contains(std::string_view(" \t\n;&|()<>=`"), byte)) {
      word += byte;
    } else {
      if (!word.empty() && !std::exchange(is_output, false)) words.push_back(word);
      is_output = is_output || byte == '>';
      word.clear();
    }
  }
  return words;
}

void collect_command_words(const JsonValue& setting, bool is_command, Strings& words) {
  if (is_command && setting.is_text()) {
    // A list's element is one word, and the quoted word after `sh -c` is a command again.
    words.push_back(setting.scalar());
    for (const std::string& word : command_words(setting.scalar())) {
      words.push_back(word);
      for (const std::string& inner : command_words(word)) words.push_back(inner);
    }
  }
  for (const JsonValue& item : setting.items()) {
    // The commands beneath "auth" run on the host.
    if (item.key() == "auth") continue;
    collect_command_words(
        item, setting.is_array() ? is_command : contains(kCommandKeys, item.key()), words);
  }
}

// Empty for a word that is no absolute path.
std::string path_in_word(const store::Host& host, std::string_view word) {
  for (const std::string_view home : {"~/", "$HOME/", "${HOME}/"}) {
    if (word.starts_with(home)) return absolute_path(host.home, word.substr(home.size()));
  }
  return word.starts_with('/') ? absolute_path("/", word) : "";
}

enum class ProgramKind : uint8_t { kNone, kScript, kBinary };

ProgramKind program_kind(const std::string& path) {
  if (!is_regular_file(path) ||
      workspace::credential_kind(path) != workspace::CredentialKind::kNone)
    return ProgramKind::kNone;
  const auto file = open_file(path, O_RDONLY);
  std::array<char, 4> bytes{};
  if (!file || !read_some(file->get(), bytes.data(), bytes.size())) return ProgramKind::kNone;
  const std::string_view start(bytes.data(), bytes.size());
  if (start == "\177ELF") return ProgramKind::kBinary;
  const auto ends_path = [&](std::string_view ending) { return path.ends_with(ending); };
  return start.starts_with("#!") || std::ranges::any_of(kScriptEndings, ends_path)
             ? ProgramKind::kScript
             : ProgramKind::kNone;
}

bool is_within_any(const std::string& path, const auto& trees) {
  return std::ranges::any_of(trees, [&](std::string_view tree) { return is_within(path, tree); });
}

// Empty for a path outside the home directory.
std::string path_in_home(const store::Host& host, const std::string& path) {
  for (const std::string& home : {host.home, host.real_home}) {
    if (is_within(path, home)) return relative_path(path, home);
  }
  return {};
}

bool comes_anyway(const policy::Policy& profile, const UserSetup& user, const std::string& path) {
  const policy::Policy& written = user.context.written;
  const std::string relative = path_in_home(user.host, path);
  return is_within_any(path, kTreesInside) || is_within_any(path, written.read) ||
         is_within_any(path, profile.read) ||
         (!user.project.empty() && is_within(path, user.project)) ||
         (!relative.empty() && (is_within_any(relative, profile.copy_to_home) ||
                                is_within_any(relative, written.copy_to_home)));
}

void note_left_outside(const UserSetup& user, const std::string& path,
                       const std::string& needed_by) {
  const std::string shown = user.shown(path);
  user.notice(concat(needed_by, " needs ", shown,
                     ", which is not in the sandbox; to let it in: ", "--read ", shell_word(path)));
}

void note_forbidden(const UserSetup& user, const std::string& path, const std::string& needed_by) {
  user.notice(concat(needed_by, " needs ", user.shown(path), ", which the administrator's ",
                     user.context.ceiling->ceiling_file, " keeps out of the sandbox"));
}

// The package that a script is part of and needs in order to run. Empty where there is none.
std::string package_around(const UserSetup& user, const std::string& script) {
  std::string directory = parent_path(script);
  for (int level = 0; level < 2 && !user.host.contains_a_home(directory); ++level) {
    for (const std::string_view manifest : kPackageManifests) {
      if (is_regular_file(join_path(directory, manifest))) return directory;
    }
    directory = parent_path(directory);
  }
  return {};
}

void bring_program(policy::Policy& profile, const UserSetup& user, const std::string& path,
                   const std::string& needed_by) {
  const std::string real = real_path(path).value_or(path);
  const ProgramKind kind = program_kind(real);
  const policy::Policy* ceiling = user.context.ceiling;
  if (workspace::credential_kind(real) != workspace::CredentialKind::kNone) {
    user.notice(concat(needed_by, " names ", user.shown(path),
                       ", which holds a credential and stays outside"));
  } else if (kind == ProgramKind::kNone || user.is_projects(path)) {
    if (!user.host.contains_a_home(real)) note_left_outside(user, path, needed_by);
  } else if (kind == ProgramKind::kScript && !path_in_home(user.host, path).empty()) {
    bring_path(profile, user, path, needed_by);
  } else if (ceiling != nullptr && !is_within_any(real, ceiling->read)) {
    note_forbidden(user, path, needed_by);
  } else {
    profile.read.push_back(path);
  }
  if (kind != ProgramKind::kScript) return;
  if (const std::string package = package_around(user, path); !package.empty())
    note_left_outside(user, package, user.shown(path));
}

}  // namespace

void bring_named_programs(policy::Policy& profile, const UserSetup& user,
                          const UserSettings& file) {
  Strings words;
  collect_command_words(file.settings, false, words);
  // The programs on PATH come with the toolchains.
  const Strings on_path = split(variable(user.host.environment, "PATH"), ':');
  for (const std::string& word : words) {
    const std::string path = path_in_word(user.host, word);
    if (path.empty() || !file_status(path) || comes_anyway(profile, user, path) ||
        contains(on_path, parent_path(path)))
      continue;
    bring_program(profile, user, path, "a command in " + user.shown(file.path));
  }
}

void bring_path(policy::Policy& profile, const UserSetup& user, const std::string& path,
                const std::string& needed_by) {
  if (!path.starts_with('/') || !file_status(path)) return;
  const std::string plain = absolute_path("/", path);
  if (comes_anyway(profile, user, plain)) return;
  const std::string relative = path_in_home(user.host, plain);
  const policy::Policy* ceiling = user.context.ceiling;
  if (relative.empty()) {
    note_left_outside(user, plain, needed_by);
  } else if (ceiling != nullptr && !is_within_any(relative, ceiling->copy_to_home)) {
    note_forbidden(user, plain, needed_by);
  } else {
    profile.copy_to_home.push_back(relative);
  }
}

bool show_downloaded(policy::Policy& profile, const UserSetup& user, const std::string& relative) {
  const std::string path = join_path(user.host.home, relative);
  if (user.context.ceiling != nullptr || !file_status(path) || user.is_projects(path)) return false;
  profile.read.push_back(path);
  return true;
}

bool copy_if_ceiling_allows(policy::Policy& profile, const UserSetup& user,
                            const std::string& relative) {
  const policy::Policy* ceiling = user.context.ceiling;
  if (ceiling == nullptr || is_within_any(relative, ceiling->copy_to_home)) return true;
  std::erase(profile.copy_to_home, relative);
  const std::string path = join_path(user.host.home, relative);
  if (file_status(path)) note_forbidden(user, path, "the profile " + user.context.name);
  return false;
}

}  // namespace redoubt::profiles
