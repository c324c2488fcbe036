#pragma once

#include "workspace/host_git.h"

namespace redoubt::workspace {

// Matches the settings whose values are paths or commands that git would read or run.
std::string host_run_settings_pattern();
// The words of such a value, any of which may be a file.
Strings words_of_command(std::string command);

// Whether a worker may have the user's git run with these arguments. git can run any program when
// told to, so each form that the worker uses is listed, and no other option passes.
bool is_allowed_git_call(const GitCall& call, bool may_write);

}  // namespace redoubt::workspace
