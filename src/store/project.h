#pragma once

#include <string>

#include "store/host.h"

namespace redoubt::store {

// The top of the repository that the working directory is in, or else that directory itself.
std::string enclosing_project(const Host& host);

// The directory that becomes the workspace: `named`, unless that is empty. Refuses one that would
// bring the whole home directory, the system or redoubt's own state inside.
Result<std::string> choose_project(const Host& host, const std::string& named);

}  // namespace redoubt::store
