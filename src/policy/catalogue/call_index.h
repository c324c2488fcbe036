#pragma once

#include <vector>

#include "base/text.h"
#include "policy/catalogue/tables.h"

// The catalogue's tables in the form in which every request is looked up.
namespace redoubt::policy::catalogue {

// A text or a glob, with a Bloom filter of its pairs of adjacent characters. A text can match only
// a glob all of whose pairs it has, which rules out nearly every pattern in a few instructions.
struct HashedText {
  explicit HashedText(std::string_view whole);

  std::string_view text;
  uint64_t low = 0;
  uint64_t high = 0;
};

// The alternatives of one column. They point into it.
class Patterns {
 public:
  explicit Patterns(std::string_view column);
  bool match(const HashedText& subject) const;
  bool match(std::string_view text) const { return match(HashedText(text)); }

 private:
  bool is_any_;  // a column of hosts or methods that is just "*"
  std::vector<HashedText> globs_;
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
