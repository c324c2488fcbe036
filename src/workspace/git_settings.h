#pragma once

#include "workspace/host_git.h"

// The user's git settings that name a file which git would read or run.
namespace redoubt::workspace {

// For `git config --get-regexp`.
std::string host_run_settings_pattern();
// Where a setting's path is. Any ".." stays, since it may follow a link.
std::string locate_setting(std::string_view path, const std::string& directory, const HostGit& git);
// The words of a setting's command that are files.
Strings files_named_in(std::string command, const std::string& directory, const HostGit& git);

}  // namespace redoubt::workspace
