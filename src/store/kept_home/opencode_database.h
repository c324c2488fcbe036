#pragma once

#include <string>

#include "base/directory.h"

// opencode has all its conversations in one SQLite database, beside accounts and permissions that
// are settings. So that database is kept row by row, where everything else is kept file by file.
//
// SQLite reads what a sandbox wrote, so it runs in a confined worker that has no secret.
namespace redoubt::store {

constexpr const char* kOpencodeDatabase = ".local/share/opencode/opencode.db";
constexpr const char* kDatabaseWorkerRole = "--internal-database";

// In the worker's directory. It may write only to work/.
constexpr const char* kStoredDatabase = "stored.db";   // the project's version, if there is one
constexpr const char* kOwnDatabase = "work/own.db";    // the sandbox's, with its -wal
constexpr const char* kBaseDatabase = "work/base.db";  // what the sandbox began with, likewise
constexpr const char* kMergedDatabase = "work/merged.db";

struct DatabaseMerge {
  bool drops_conversations = false;  // the stored version has some that the merged one lacks
  Strings emptied_tables;            // those that had rows, and are no part of a conversation
};

// Writes kMergedDatabase: the sandbox's conversations and, where `has_newer_version`, what other
// runs have stored since the base.
Result<DatabaseMerge> merge_opencode_database(const Directory& scratch, bool has_newer_version);

// The worker's main function. Its one word is "merge" or "replace".
int run_database_worker(const Strings& words);

}  // namespace redoubt::store
