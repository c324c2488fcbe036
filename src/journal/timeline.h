#pragma once

#include <string>

#include "base/json.h"

namespace redoubt::journal {

// One printable line for a record, with its line feed.
std::string timeline_entry(const JsonValue& record);

struct TimelineStep {
  std::string_view label;
  std::string text;        // printable
  bool is_nested = false;  // it follows a model's tool call
  bool is_noise = false;
};

// Tells a whole journal: what followed a model's tool call stands beneath it.
class Timeline {
 public:
  // The lines for the next record. There are none for one that would only be noise to a person.
  std::string add(const JsonValue& record);
  // Once no more can come: a line for a run that has no end, or nothing.
  std::string finish();

  // The two halves of `add`, for those who lay it out themselves. `note` may be left out for a
  // record of a type on which nothing turns.
  static bool turns_on(std::string_view type);
  void note(const JsonValue& record);
  TimelineStep tell(const JsonValue& record) const;

 private:
  std::string open_run_time_;  // of the last record, while a run has not ended
  // Of the request that the latest tool call answered, until that host is asked again.
  std::string model_host_;
  int64_t model_request_ = 0;
};

}  // namespace redoubt::journal
