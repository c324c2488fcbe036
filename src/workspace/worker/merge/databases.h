#pragma once

#include "workspace/database_names.h"
#include "workspace/worker/changes.h"

namespace redoubt::workspace {

// By its side files in any of these trees, or by its first bytes.
bool is_database(const std::string& path, std::initializer_list<const Tree*> trees);

// Makes one group of each database with its side files. It is a conflict if the host has changed
// any of them, and taking the sandbox's then replaces all of them.
void group_databases(LayerChanges& changes, Layer& layer, const Tree& host);

}  // namespace redoubt::workspace
