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

// Formats a whole journal. What followed a model's tool call is nested beneath that call.
class Timeline {
 public:
  // The lines for the next record. Empty for a record that would only be noise to a person.
  std::string add(const JsonValue& record);
  // Call after the last record. Returns a line for a run that has no end record, or an empty
  // string.
  std::string finish();

  // The two halves of `add`, for callers that do their own layout. `note` may be skipped for a
  // record whose type fails `turns_on`.
  static bool turns_on(std::string_view type);
  void note(const JsonValue& record);
  TimelineStep tell(const JsonValue& record) const;

 private:
  std::string open_run_time_;  // of the last record, while a run has not ended
  // The model request whose reply had the latest tool call. Cleared at the next POST to that host.
  std::string model_host_;
  int64_t model_request_ = 0;
};

}  // namespace redoubt::journal
