#include "journal/traffic/spool_recovery.h"

#include "base/clock.h"
#include "base/report.h"
#include "journal/traffic/spool.h"
#include "journal/traffic/traffic_log.h"
#include "journal/writer.h"

namespace redoubt::journal {
namespace {

Result<> recover_records(Spool& spool, JournalWriter& journal) {
  std::vector<JournalWriter::Entry> entries;
  TrafficLog log([&](std::string_view type, JsonObject fields, bool /*has_happened*/) {
    fields.flag("recovered", true);
    if (log.batch_time_ns() != 0) fields.text("spooled_at", format_time(log.batch_time_ns()));
    entries.push_back({std::string(type), std::move(fields)});
  });
  Result<> written;
  Result<> read = spool.read([&](const std::vector<ipc::Frame>& frames) {
    Result<> understood = log.note_all(frames);
    if (!entries.empty()) written = journal.append(std::exchange(entries, {}));
    return written ? understood : written;
  });
  if (!written || read) return written;
  if (read.error().errno_value != 0) return read;
  JsonObject fields;
  fields.text("reason", "the rest of its spool is damaged: " + read.error().message);
  return journal.append("gateway.failure", fields.flag("recovered", true));
}

Result<> collect_if_abandoned(const Directory& state, const std::string& id) {
  std::optional<Spool> spool = TRY(Spool::open_abandoned(state, id));
  if (!spool) return {};
  if (state.has(journal_path(id))) {
    JournalWriter journal = TRY(JournalWriter::open(state, id));
    TRY(recover_records(*spool, journal));
  }
  return spool->remove(state);
}

}  // namespace

void collect_spool(const Directory& state, const std::string& id) {
  if (auto collected = collect_if_abandoned(state, id); !collected)
    say(located(std::move(collected), "the journal may lack its last requests").error());
}

void collect_spools(const Directory& state) {
  for (const std::string& id : Spool::ids(state)) collect_spool(state, id);
}

}  // namespace redoubt::journal
