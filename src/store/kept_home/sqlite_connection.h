#pragma once

#include <memory>
#include <string>

#include "base/result.h"

struct sqlite3;

namespace redoubt::store {

// A database whose schema is hostile, and that no other process has open. It takes no locks, and
// runs no trigger or view.
class SqliteConnection {
 public:
  static Result<SqliteConnection> open(const char* path);

  // Gives how many rows the last statement changed.
  Result<int> run(const std::string& statements) const;
  // The first column of each row.
  Result<Strings> column(const std::string& query) const;

 private:
  struct Closer {
    void operator()(sqlite3* handle) const;
  };
  Result<> execute(const std::string& statements, Strings* first_column) const;

  std::unique_ptr<sqlite3, Closer> handle_;
};

// Quoted as an identifier, and as a string.
std::string sql_name(const std::string& name);
std::string sql_text(const std::string& text);

}  // namespace redoubt::store
