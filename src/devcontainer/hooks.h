#pragma once

#include <vector>

#include "base/json.h"

// The commands in a devcontainer.json.
namespace redoubt::devcontainer {

// Each in the order in which they run.
constexpr const char* kCreateHooks[] = {"onCreateCommand", "updateContentCommand",
                                        "postCreateCommand"};
constexpr const char* kStartHooks[] = {"postStartCommand", "postAttachCommand"};

// A hook is a string for the shell, an array of arguments, or an object of several of those, which
// run side by side.
std::vector<const JsonValue*> commands_of(const JsonValue& hook);

// A script for /bin/sh that runs the hooks of these documents in `directory`, with their output on
// standard error, and exits at the first that fails. In one sandbox, the create hooks run until
// they have succeeded once. Empty where there are no hooks.
Result<std::string> hook_script(const std::vector<JsonValue>& documents,
                                const std::string& directory);

// For /bin/sh, which has no $'...'.
std::string sh_quoted(const std::string& text);

}  // namespace redoubt::devcontainer
