#pragma once

#include "base/text.h"

namespace redoubt::workspace {

// Those of the side files of SQLite and DuckDB.
constexpr std::string_view kSideSuffixes[] = {"-wal", "-shm", "-journal", ".wal"};

// The database that a path would be a side file of; or else the path.
std::string database_of(const std::string& path);
// A database and all the side files that it may have.
Strings database_files(const std::string& database);

}  // namespace redoubt::workspace
