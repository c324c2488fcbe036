#include <nlohmann/json.hpp>

#include "base/path.h"
#include "profiles/claude.h"

namespace redoubt::profiles {
namespace {

constexpr std::string_view kClaudeStateKeys[] = {"env", "apiKeyHelper", "mcpServers", "projects"};

// The file grows by megabytes of history, and building all of that would slow every start.
std::string without_history(const std::string& text, const std::string& project) {
  using Json = nlohmann::json;
  bool is_in_projects = false;
  const auto is_kept = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (event != Json::parse_event_t::key || depth > 2) return true;
    const auto& key = parsed.get_ref<const std::string&>();
    if (depth == 2) return !is_in_projects || key == project;
    is_in_projects = key == "projects";
    return contains(kClaudeStateKeys, key);
  };
  const Json kept = Json::parse(text, is_kept, false);
  return kept.is_discarded() ? text : kept.dump();
}

}  // namespace

Result<UserSettings> read_claude_state(const UserSetup& user) {
  return user.read_settings(
      join_path(user.host.directory_from("CLAUDE_CONFIG_DIR", "."), ".claude.json"),
      [&](const std::string& text) { return without_history(text, user.project); });
}

}  // namespace redoubt::profiles
