#pragma once

#include "base/json.h"

namespace redoubt::journal {

// Chooses records by type and by verdict.
class RecordFilter {
 public:
  // Each word may be a list with commas. A type is a record's, a family such as "net", or a label
  // of the timeline.
  static Result<RecordFilter> parse(const Strings& types, const Strings& verdicts);

  bool passes_all() const { return types_.empty() && verdicts_.empty(); }
  bool passes(std::string_view line) const;

 private:
  Result<> add_type(const std::string& word);
  Result<> add_verdict(const std::string& word);

  Strings types_;
  Strings verdicts_;
};

}  // namespace redoubt::journal
