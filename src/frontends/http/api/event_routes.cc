// The routes of a sandbox's journal.
#include <poll.h>

#include <deque>

#include "frontends/http/api/call.h"

namespace redoubt::http {
namespace {

constexpr int64_t kUsualPage = 1000;
constexpr size_t kLargestPage = 16 * kMiB;
constexpr size_t kEventBatch = 256 * kKiB;
constexpr int kFollowPauseMs = 50;

// Which of a journal's events a request wants, and how.
struct EventQuery {
  const Directory& state;
  const std::string& id;
  journal::RecordFilter filter;
  int64_t after = 0;
  bool with_records = true;

  bool wants(const EventCursor& cursor) const {
    return cursor.mark().seq > after && filter.passes(cursor.line());
  }
};

Result<EventQuery> event_query(const ApiCall& call) {
  const auto listed = [&](std::string_view name) {
    return call.query[name].text().empty() ? Strings() : Strings{call.query[name].text()};
  };
  return EventQuery{.state = call.server.state.directory(),
                    .id = call.sandbox.record.id,
                    .filter = TRY(journal::RecordFilter::parse(listed("type"), listed("verdict"))),
                    .after = call.number("after", 0),
                    .with_records = call.query["records"].str() != "false"};
}

// A sandbox that is starting, or the copy of one that is not running, has no journal yet.
bool has_journal(const ApiCall& call) {
  return call.server.state.directory().has(journal::journal_path(call.sandbox.record.id));
}

Result<JournalSurvey> survey_of(const ApiCall& call) {
  return has_journal(call) ? call.server.journals.survey(call.sandbox.record.id) : JournalSurvey();
}

class EventPage {
 public:
  explicit EventPage(ApiCall& call) : call_(call), most_(call.number("limit", kUsualPage)) {}

  // False where it has no room.
  Result<bool> add(std::string event, bool in_front) {
    has_more_ = events_.size() == most_ || size_ > kLargestPage;
    if (has_more_) return false;
    TRY(call_.reserve(kCopiesOfReply * event.size()));
    size_ += event.size();
    events_.insert(in_front ? events_.begin() : events_.end(), std::move(event));
    return true;
  }

  JsonObject json() const {
    return JsonObject()
        .raw("events", json_array({events_.begin(), events_.end()}))
        .flag("more", has_more_);
  }

 private:
  ApiCall& call_;
  size_t most_;
  size_t size_ = 0;
  std::deque<std::string> events_;
  bool has_more_ = false;
};

Result<> page_forwards(const EventQuery& query, const JournalSurvey& survey, EventPage& page) {
  if (query.after >= survey.end.seq) return {};
  EventCursor cursor =
      TRY(EventCursor::open(query.state, query.id, survey.marks[survey.mark_up_to(query.after)]));
  while (cursor.mark().seq < survey.end.seq && TRY(cursor.advance())) {
    if (query.wants(cursor) && !TRY(page.add(cursor.event_json(query.with_records), false))) break;
  }
  return {};
}

// From one mark to the next at a time, since a journal can only be read forwards.
Result<> page_backwards(const EventQuery& query, const JournalSurvey& survey, int64_t before,
                        EventPage& page) {
  for (int64_t last = std::min(before - 1, survey.end.seq); last > query.after;) {
    const JournalMark& mark = survey.marks[survey.mark_up_to(last - 1)];
    EventCursor cursor = TRY(EventCursor::open(query.state, query.id, mark));
    Strings events;
    while (cursor.mark().seq < last && TRY(cursor.advance())) {
      if (query.wants(cursor)) events.push_back(cursor.event_json(query.with_records));
    }
    for (; !events.empty(); events.pop_back()) {
      if (!TRY(page.add(std::move(events.back()), true))) return {};
    }
    last = mark.seq;
  }
  return {};
}

Result<> serve_events(ApiCall& call) {
  const EventQuery query = TRY(event_query(call));
  // Asked first, so that a page that is not running has all that there will be.
  const bool is_running = call.server.fleet.is_running(query.id);
  const JournalSurvey survey = TRY(survey_of(call));
  EventPage page(call);
  const int64_t before = call.number("before", 0);
  TRY(before == 0 ? page_forwards(query, survey, page)
                  : page_backwards(query, survey, before, page));
  return call.trip.reply_json(
      200, page.json().number("last_seq", survey.end.seq).flag("running", is_running).str());
}

Result<> send_new_events(const EventQuery& query, EventCursor& cursor, RoundTrip& trip) {
  std::string batch;
  while (TRY(cursor.advance())) {
    if (query.wants(cursor)) batch += cursor.event_json(query.with_records) + "\n";
    if (batch.size() > kEventBatch) TRY(trip.send(std::exchange(batch, {})));
  }
  return trip.send(batch);
}

Result<> serve_event_stream(ApiCall& call) {
  const EventQuery query = TRY(event_query(call));
  const JournalSurvey survey = query.after > 0 ? TRY(survey_of(call)) : JournalSurvey();
  std::optional<EventCursor> cursor;
  TRY(call.trip.begin_stream(kJsonLinesType));
  while (true) {
    const bool is_running = call.server.fleet.is_running(query.id);
    if (!cursor && has_journal(call)) {
      cursor = TRY(
          EventCursor::open(query.state, query.id, survey.marks[survey.mark_up_to(query.after)]));
    }
    if (cursor) TRY(send_new_events(query, *cursor, call.trip));
    if (!is_running) break;
    TRY(call.keep_alive());
    if (wait_for(call.trip.fd(), POLLRDHUP, kFollowPauseMs)) return fail("the client has gone");
  }
  TRY(call.trip.send("{\"type\":\"end\"}\n"));
  return call.trip.end_stream();
}

Result<> serve_hosts(ApiCall& call) {
  const JournalSurvey survey = TRY(survey_of(call));
  std::multimap<std::string, std::string, std::greater<>> by_time;
  for (const auto& [host, tally] : survey.hosts) {
    JsonObject json;
    json.text("host", host).number("allowed", tally.allowed).number("refused", tally.refused);
    by_time.emplace(tally.last, json.text("last", tally.last).text("reason", tally.reason).str());
  }
  Strings hosts;
  for (auto& [time, json] : by_time) hosts.push_back(std::move(json));
  JsonObject json;
  json.raw("hosts", json_array(hosts)).flag("truncated", survey.has_more_hosts);
  return call.trip.reply_json(200, json.str());
}

}  // namespace

ApiHandlers event_handlers() {
  return {{"listEvents", serve_events},
          {"followEvents", serve_event_stream},
          {"listHosts", serve_hosts}};
}

}  // namespace redoubt::http
