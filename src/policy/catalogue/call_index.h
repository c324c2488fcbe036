#pragma once

#include <vector>

#include "base/text.h"
#include "policy/catalogue/tables.h"

// The catalogue's tables in the form in which every request is looked up.
namespace redoubt::policy::catalogue {

// The alternatives of one column. They point into it.
class Patterns {
 public:
  explicit Patterns(std::string_view column);
  bool match(std::string_view text) const;

 private:
  struct Pattern {
    std::string_view glob;
    // Its longest run without a star or a slash, which a text must contain to match.
    std::string_view literal;
  };
  std::vector<Pattern> patterns_;
};

class CallIndex {
 public:
  // It points into the table.
  explicit CallIndex(std::span<const KnownCall> calls);

  // The first row that fits any of the paths; or null.
  const KnownCall* find(std::string_view host, std::string_view method, const Strings& paths) const;
  // Whether one row fits all of the paths.
  bool fits_all(std::string_view host, std::string_view method, const Strings& paths) const;

 private:
  struct Row {
    Patterns hosts;
    Patterns paths;
    const KnownCall* call;
  };
  struct Method {
    std::string_view name;
    std::vector<Row> rows;  // in the table's order
  };
  const std::vector<Row>& rows_for(std::string_view method) const;

  std::vector<Method> methods_;  // the last is "*", for those that no row names
};

}  // namespace redoubt::policy::catalogue
