#include "store/kept_home/sqlite_connection.h"

#include <sqlite3.h>

namespace redoubt::store {

void SqliteConnection::Closer::operator()(sqlite3* handle) const {
  sqlite3_close(handle);
}

Result<SqliteConnection> SqliteConnection::open(const char* path) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(
      path, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI, "unix-none");
  SqliteConnection connection;
  connection.handle_.reset(handle);
  if (status != SQLITE_OK) return fail(concat("SQLite: ", sqlite3_errstr(status)));
  for (const int option : {SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW,
                           SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_FKEY}) {
    if (sqlite3_db_config(handle, option, 0, nullptr) != SQLITE_OK)
      return fail("SQLite is too old");
  }
  // In exclusive mode, a write-ahead log is read without shared memory.
  TRY(connection.run(
      "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; PRAGMA synchronous = OFF; "
      "PRAGMA cell_size_check = ON"));
  return connection;
}

Result<> SqliteConnection::execute(const std::string& statements, Strings* first_column) const {
  const auto take_row = [](void* rows, int /*count*/, char** values, char** /*names*/) {
    if (rows != nullptr)
      static_cast<Strings*>(rows)->emplace_back(*values != nullptr ? *values : "");
    return 0;
  };
  if (sqlite3_exec(handle_.get(), statements.c_str(), take_row, first_column, nullptr) != SQLITE_OK)
    return fail(concat("SQLite: ", sqlite3_errmsg(handle_.get())));
  return {};
}

Result<int> SqliteConnection::run(const std::string& statements) const {
  TRY(execute(statements, nullptr));
  return sqlite3_changes(handle_.get());
}

Result<Strings> SqliteConnection::column(const std::string& query) const {
  Strings values;
  TRY(execute(query, &values));
  return values;
}

std::string sql_name(const std::string& name) {
  return concat('"', replace_all(name, "\"", "\"\""), '"');
}

std::string sql_text(const std::string& text) {
  return concat('\'', replace_all(text, "'", "''"), '\'');
}

}  // namespace redoubt::store
