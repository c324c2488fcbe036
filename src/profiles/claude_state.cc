#include "base/path.h"
#include "profiles/claude.h"

namespace redoubt::profiles {
namespace {

constexpr std::string_view kClaudeStateKeys[] = {"env", "apiKeyHelper", "mcpServers", "projects"};

// The file grows by megabytes of history, and building all of that would slow every start.
bool is_needed(const Strings& path, const std::string& project) {
  if (path.size() == 1) return contains(kClaudeStateKeys, path[0]);
  return path.size() > 2 || path[0] != "projects" || path[1] == project;
}

}  // namespace

Result<UserSettings> read_claude_state(const UserSetup& user) {
  return user.read_settings(
      join_path(user.host.directory_from("CLAUDE_CONFIG_DIR", "."), ".claude.json"),
      [&](const Strings& path) { return is_needed(path, user.project); });
}

}  // namespace redoubt::profiles
