#pragma once

#include "workspace/changes.h"

namespace redoubt::workspace {

// The database that a path would be a side file of, such as SQLite's "-wal"; or else the path.
std::string database_of(const std::string& path);
// A database and all the side files that it may have.
Strings database_files(const std::string& database);
// By its side files in any of these trees, or by its first bytes.
bool is_database(const std::string& path, std::initializer_list<const Tree*> trees);

// Makes one group of each database with its side files. It is a conflict if the host has changed
// any of them, and taking the sandbox's then replaces all of them.
void group_databases(LayerChanges& changes, Layer& layer, const Tree& host);

}  // namespace redoubt::workspace
