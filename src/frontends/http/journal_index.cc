#include "frontends/http/journal_index.h"

#include <algorithm>

#include "base/clock.h"
#include "journal/traffic/spool_recovery.h"

namespace redoubt::http {
namespace {

constexpr int64_t kRecordsBetweenMarks = 512;
constexpr off_t kBytesBetweenMarks = 4 * kMiB;
constexpr size_t kMostSurveys = 64;
constexpr size_t kMostHosts = 2000;
constexpr size_t kLongestReason = 1000;

std::string_view type_of_line(std::string_view line) {
  return journal::envelope_of(line).value_or(journal::Envelope()).type;
}

void tally_host(JournalSurvey& survey, const JsonValue& record) {
  const bool is_allowed = record["verdict"].text() == "allow";
  const std::string& host = record["host"].text();
  if (host.empty() || (is_allowed && record["type"].text() == "net.dns")) return;
  if (survey.hosts.size() == kMostHosts && !survey.hosts.contains(host)) {
    survey.has_more_hosts = true;
    return;
  }
  HostTally& tally = survey.hosts[host];
  ++(is_allowed ? tally.allowed : tally.refused);
  tally.last = record["time"].text();
  if (!is_allowed) tally.reason = record["reason"].text().substr(0, kLongestReason);
}

}  // namespace

Result<EventCursor> EventCursor::open(const Directory& state, const std::string& id,
                                      JournalMark from) {
  journal::collect_spool(state, id);
  journal::JournalReader reader = TRY(journal::JournalReader::open(state, id, from.offset));
  return EventCursor(std::move(reader), std::move(from));
}

Result<bool> EventCursor::advance() {
  const auto line = TRY(reader_.next());
  if (!line) return false;
  line_ = *line;
  record_.reset();
  ++mark_.seq;
  mark_.offset += static_cast<off_t>(line_.size() + 1);
  if (journal::Timeline::turns_on(type_of_line(line_))) mark_.timeline.note(record());
  return true;
}

const JsonValue& EventCursor::record() {
  if (!record_) record_ = JsonValue::parse(line_).value_or(JsonValue());
  return *record_;
}

std::string EventCursor::event_json(bool with_record) {
  JsonObject event;
  event.number("seq", mark_.seq);
  if (record()["type"].text().empty()) {
    event.text("time", format_time(0)).text("type", "journal.damaged").text("label", "damaged");
    return event.text("text", "a damaged record; see redoubt log --verify").str();
  }
  const journal::TimelineStep step = mark_.timeline.tell(record());
  event.text("time", record()["time"].text()).text("type", record()["type"].text());
  event.text("label", step.label).text("text", step.text);
  if (const std::string& verdict = record()["verdict"].text(); !verdict.empty())
    event.text("verdict", verdict);
  const int64_t tokens = record()["input_tokens"].number() + record()["output_tokens"].number();
  if (tokens > 0) event.number("tokens", tokens);
  if (const int64_t limit = record()["limits"]["tokens"]["value"].number(); limit > 0)
    event.number("token_limit", limit);
  if (step.is_nested) event.flag("nested", true);
  if (step.is_noise) event.flag("quiet", true);
  if (with_record) event.raw("record", line_);
  return event.str();
}

size_t JournalSurvey::mark_up_to(int64_t seq) const {
  return std::ranges::upper_bound(marks, seq, {}, &JournalMark::seq) - marks.begin() - 1;
}

std::shared_ptr<JournalIndex::Surveyed> JournalIndex::entry_for(const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(latest_, id, [](const auto& entry) { return entry->id; });
  if (found != latest_.end()) {
    latest_.splice(latest_.begin(), latest_, found);
  } else {
    latest_.emplace_front(std::make_shared<Surveyed>())->id = id;
    if (latest_.size() > kMostSurveys) latest_.pop_back();
  }
  return latest_.front();
}

Result<JournalSurvey> JournalIndex::survey(const std::string& id) {
  const auto entry = entry_for(id);
  const std::lock_guard lock(entry->mutex);
  JournalSurvey& survey = entry->survey;
  EventCursor cursor = TRY(EventCursor::open(state_, id, survey.end));
  while (TRY(cursor.advance())) {
    const std::string_view type = type_of_line(cursor.line());
    if (type == "net.request" || type == "net.tunnel" || type == "net.dns")
      tally_host(survey, cursor.record());
    survey.end = cursor.mark();
    if (survey.end.seq - survey.marks.back().seq >= kRecordsBetweenMarks ||
        survey.end.offset - survey.marks.back().offset >= kBytesBetweenMarks)
      survey.marks.push_back(survey.end);
  }
  return survey;
}

}  // namespace redoubt::http
