#include "rootfs/home_settings.h"

#include <algorithm>

#include "base/glob.h"
#include "base/path.h"
#include "base/report.h"
#include "rootfs/agent_settings.h"
#include "rootfs/layout.h"
#include "workspace/entry.h"
#include "workspace/hiding/credential_files.h"

namespace redoubt::rootfs {
namespace {

constexpr size_t kMaxCopiedFileSize = 16 * kMiB;
constexpr int kMaxDepth = 16;
// Dotfile managers link a setting, or each skill. Deeper links are a downloaded skill's own.
constexpr int kMaxLinkDepth = 1;

// What agents keep at the top of their own directories, beside their settings.
constexpr std::string_view kLoginsAndHistory[] = {"*auth*.json",
                                                  "*accounts*.json",
                                                  "*creds*",
                                                  "*token*",
                                                  "*history*",
                                                  "*.jsonl",
                                                  "*.sqlite*",
                                                  "*.db",
                                                  "*sessions",
                                                  "projects",
                                                  "todos",
                                                  "plans",
                                                  "shell*snapshots",
                                                  "backups",
                                                  "debug",
                                                  "log",
                                                  "logs",
                                                  "tmp"};

bool is_login_or_history(const std::string& path) {
  const std::string directory = parent_path(path);
  const bool is_agents_own = base_name(directory).starts_with('.') ||
                             parent_path(directory) == ".config" ||
                             parent_path(directory) == ".local/share";
  return is_agents_own && std::ranges::any_of(kLoginsAndHistory, [&](std::string_view pattern) {
           return glob_matches(pattern, base_name(path));
         });
}

// These have commit hashes, which look like tokens, and their authors' own text.
bool is_plugin_data(const std::string& path) {
  return has_text(path, ".claude-plugin/") || base_name(path) == "installed_plugins.json" ||
         base_name(path) == "extension-enablement.json";
}

// Every link in a plugin is its author's, and so is not followed.
bool is_plugin_directory(const std::string& path, const std::string& source) {
  return is_within(path, ".claude/plugins") || is_within(path, ".codex/plugins") ||
         is_within(path, ".gemini/extensions") ||
         file_status(join_path(source, ".claude-plugin")) ||
         file_status(join_path(source, "gemini-extension.json"));
}

// An agent's directory is at its usual place inside, wherever a variable has put it on the host.
std::string host_path_of(const store::Host& host, const std::string& path) {
  for (const auto& [name, directory] :
       {std::pair{"CLAUDE_CONFIG_DIR", ".claude"}, std::pair{"CODEX_HOME", ".codex"},
        std::pair{"COPILOT_HOME", ".copilot"}, std::pair{"XDG_CONFIG_HOME", ".config"},
        std::pair{"XDG_STATE_HOME", ".local/state"}}) {
    const bool is_shared = std::string_view(name).starts_with("XDG_");
    if (!is_within(path, is_shared ? join_path(directory, "opencode") : directory)) continue;
    std::string moved =
        join_path(host.directory_from(name, directory), relative_path(path, directory));
    if (file_status(moved)) return moved;
  }
  return join_path(host.home, path);
}

class SettingsCopier {
 public:
  SettingsCopier(const store::Host& host, const std::string& project, const Directory& home,
                 int max_link_depth)
      : host_(host), project_(project), home_(home), max_link_depth_(max_link_depth) {}

  Result<> copy(const std::string& source, const std::string& path, int depth) const {
    const std::string real = Layout().follow(source, project_);
    const auto status = file_status(real);
    if (depth == 0 && !status && file_status(source))
      say(concat("~/", path, " is not copied into the sandbox: it lies in the project"));
    if (!status || depth > kMaxDepth || (depth > max_link_depth_ && real != source) ||
        is_within(host_.real_home, real) || base_name(path) == ".git" ||
        (depth > 0 && is_login_or_history(path))) {
      return {};
    }
    if (S_ISREG(status->st_mode))
      return copy_file(real, path, *status,
                       depth == 0 || (depth == 1 && base_name(parent_path(path)).starts_with('.')));
    const auto entries = Directory::open(real).and_then(&Directory::entries);
    for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
      TRY(copy(join_path(real, entry.name), join_path(path, entry.name), depth + 1));
    }
    return {};
  }

 private:
  Result<> copy_file(const std::string& source, const std::string& path, const FileStatus& status,
                     bool is_settings) const {
    const workspace::Entry present = workspace::examine(home_, path).value_or(workspace::Entry());
    if (present.exists() && present.changed_ns > nanoseconds(status.st_ctim)) return {};
    auto content = read_file(source, kMaxCopiedFileSize);
    const workspace::CredentialKind kind = workspace::credential_kind(source);
    if (!content ||
        (kind != workspace::CredentialKind::kNone &&
         kind != workspace::CredentialKind::kMaybeKey) ||
        (kind == workspace::CredentialKind::kMaybeKey &&
         workspace::contains_private_key(source, *content))) {
      return {};
    }
    const SettingsRole role =
        is_settings && !is_plugin_data(path) ? SettingsRole::kSettings : SettingsRole::kData;
    const auto clean = without_credentials(path, *content, role);
    if (!clean) {
      say(Error{
          .message = concat(
              "~/", path,
              " is not copied into the sandbox: it cannot be parsed, and may hold credentials"),
          .fix = "correct its syntax"});
      return {};
    }
    if (role == SettingsRole::kSettings && !clean->removed.empty())
      say(removal_notice("~/" + path, clean->removed));
    auto written = write(path, clean->text, status.st_mode & 0700);
    // Only a full disk is an error. The sandbox may have put something else at that path, and may
    // keep it.
    const bool is_full = !written && (written.error().errno_value == ENOSPC ||
                                      written.error().errno_value == EDQUOT);
    return is_full ? written : Result<>();
  }

  Result<> write(const std::string& path, std::string_view content, mode_t mode) const {
    std::string directory;
    for (const std::string& name : split(parent_path(path), '/')) {
      directory = join_path(directory, name);
      TRY(home_.make_subdirectory(directory));
      workspace::adopt(home_, directory);
    }
    TRY(home_.replace(path, content, mode | S_IRUSR | S_IWUSR));
    workspace::adopt(home_, path);
    return {};
  }

  const store::Host& host_;
  const std::string& project_;
  const Directory& home_;
  int max_link_depth_;
};

}  // namespace

Result<> copy_home_settings(const store::Host& host, const Strings& paths,
                            const std::string& project, const Directory& home) {
  for (const std::string& path : paths) {
    const std::string source = host_path_of(host, path);
    const bool is_plugin = is_plugin_directory(path, source);
    TRY(SettingsCopier(host, project, home, is_plugin ? 0 : kMaxLinkDepth).copy(source, path, 0));
  }
  return {};
}

}  // namespace redoubt::rootfs
