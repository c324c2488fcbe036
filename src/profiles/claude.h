#pragma once

#include "profiles/user_setup.h"

// The parts of fitting the profile claude.
namespace redoubt::profiles {

constexpr const char* kClaudeManagedDirectory = "/etc/claude-code";

// Claude Code's settings on the host, without the project's.
struct ClaudeSettings {
  std::string directory;              // ~/.claude, or $CLAUDE_CONFIG_DIR
  UserSettings state;                 // ~/.claude.json
  UserSettings own;                   // settings.json
  std::vector<UserSettings> managed;  // the organisation's, the strongest last
};

// Of ~/.claude.json, only the settings, and this project's entry.
Result<UserSettings> read_claude_state(const UserSetup& user);

Result<> fit_claude_endpoint(policy::Policy& profile, const UserSetup& user,
                             const ClaudeSettings& claude);
Result<> bring_claude_plugins(policy::Policy& profile, const UserSetup& user,
                              const ClaudeSettings& claude);
Result<> bring_claude_mcp_servers(policy::Policy& profile, const UserSetup& user,
                                  const ClaudeSettings& claude);

}  // namespace redoubt::profiles
