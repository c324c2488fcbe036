#pragma once

#include "policy/toml_view.h"
#include "policy/values.h"

namespace redoubt::policy {

// One [[secret]] of a policy file.
Result<SecretGrant> read_secret_table(const TomlView& table, const PathContext& paths);

// The table's `command`. Words that are written as paths are resolved now, so that they cannot mean
// another file later.
Result<Strings> read_command(const TomlView& table, const PathContext& paths);

}  // namespace redoubt::policy
