#pragma once

#include "journal/filter.h"
#include "journal/otlp.h"
#include "journal/timeline.h"

namespace redoubt::journal {

// Turns a journal's lines into what `redoubt log` prints. All of its output is printable.
class JournalListing {
 public:
  enum class Format : uint8_t { kTimeline, kJson, kOtlp };
  JournalListing(std::string_view id, Format format, RecordFilter filter)
      : format_(format), filter_(std::move(filter)), batch_(id) {}

  std::string add(std::string_view line);
  // Returns the buffered output. Call it when no next line is available.
  std::string flush(bool is_running);

 private:
  Format format_;
  RecordFilter filter_;
  Timeline timeline_;
  OtlpBatch batch_;
};

}  // namespace redoubt::journal
