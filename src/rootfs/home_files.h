#pragma once

#include "base/process.h"
#include "store/stored_sandbox.h"

namespace redoubt::rootfs {

// Writes a policy's `files` into a sandbox's home. In them, ${VAR} is that variable as the sandbox
// has it, ${VAR: -N} its last N characters, and ${VAR@base64} its base64. A JSON or TOML file is
// merged into the one that is there. Any other is written again only when its text has changed
// since the last start. One that is no longer wanted is removed, unless the sandbox has edited it.
Result<> write_home_files(const std::map<std::string, std::string>& files,
                          const Environment& inside, const store::StoredSandbox& sandbox);

// The paths of those that the last start wrote.
Strings written_home_files(const store::StoredSandbox& sandbox);

}  // namespace redoubt::rootfs
