#pragma once

#include "policy/toml_view.h"
#include "policy/values.h"

namespace redoubt::policy {

// The [journal] table of a ceiling.
Result<Collector> read_collector_table(const TomlView& table, const PathContext& paths);

}  // namespace redoubt::policy
