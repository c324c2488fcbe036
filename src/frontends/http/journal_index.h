#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "journal/filter.h"
#include "journal/reader.h"
#include "journal/timeline.h"

namespace redoubt::http {

// A place between two records of a journal.
struct JournalMark {
  int64_t seq = 0;  // of the record before it
  off_t offset = 0;
  journal::Timeline timeline;
};

// Reads a journal as the API's events.
class EventCursor {
 public:
  static Result<EventCursor> open(const Directory& state, const std::string& id, JournalMark from);

  // False where there is no next record for now.
  Result<bool> advance();
  const JournalMark& mark() const { return mark_; }
  std::string_view line() const { return line_; }
  // Null for a damaged one. It is parsed only when asked for.
  const JsonValue& record();
  std::string event_json(bool with_record);

 private:
  EventCursor(journal::JournalReader reader, JournalMark from)
      : reader_(std::move(reader)), mark_(std::move(from)) {}

  journal::JournalReader reader_;
  JournalMark mark_;
  std::string_view line_;
  std::optional<JsonValue> record_;
};

struct HostTally {
  int64_t allowed = 0;
  int64_t refused = 0;
  std::string last;    // the time
  std::string reason;  // of the last refusal
};

// What reading a whole journal has found.
struct JournalSurvey {
  std::vector<JournalMark> marks = {{}};  // at its start, and every so often
  JournalMark end;
  std::map<std::string, HostTally> hosts;
  bool has_more_hosts = false;

  // The last mark before the record that follows `seq`.
  size_t mark_up_to(int64_t seq) const;
};

// Keeps the surveys of the journals that were read last, so that only new records are read again.
class JournalIndex {
 public:
  explicit JournalIndex(const Directory& state) : state_(state) {}

  Result<JournalSurvey> survey(const std::string& id);

 private:
  struct Surveyed {
    std::string id;
    std::mutex mutex;
    JournalSurvey survey;
  };
  std::shared_ptr<Surveyed> entry_for(const std::string& id);

  const Directory& state_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Surveyed>> latest_;
};

}  // namespace redoubt::http
