#include "client/ended_sandboxes.h"

#include <ctime>
#include <map>

#include "base/clock.h"
#include "base/json.h"
#include "journal/reader.h"

namespace redoubt::client {
namespace {

int64_t parse_record_time(const std::string& text) {
  tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
  if (rest == nullptr) return 0;
  const uint64_t microseconds = parse_unsigned(cut(rest, 'Z').before).value_or(0);
  return static_cast<int64_t>(((timegm(&parts) * uint64_t{1'000'000}) + microseconds) * 1000);
}

}  // namespace

Result<Strings> journals_by_age(const Directory& state) {
  constexpr std::string_view kEnding = ".jsonl";
  if (!state.has("journals")) return Strings();
  const Directory journals = TRY(state.subdirectory("journals"));
  std::multimap<int64_t, std::string, std::greater<>> by_age;
  for (const DirectoryEntry& entry : TRY(journals.entries())) {
    const auto status = journals.status(entry.name).value_or(std::nullopt);
    if (status && entry.name.ends_with(kEnding))
      by_age.emplace(nanoseconds(status->st_mtim), cut(entry.name, '.').before);
  }
  Strings ids;
  for (auto& [time, id] : by_age) ids.push_back(std::move(id));
  return ids;
}

Result<store::SandboxRecord> record_from_journal(const Directory& state, const std::string& id) {
  journal::JournalReader reader = TRY(journal::JournalReader::open(state, id));
  const JsonValue start = JsonValue::parse(TRY(reader.next()).value_or("")).value_or(JsonValue());
  return store::SandboxRecord{.id = id,
                              .name = start["name"].text().empty() ? id : start["name"].text(),
                              .project = start["workspace"].text(),
                              .image = start["image"].text(),
                              .started_ns = parse_record_time(start["time"].text()),
                              .command = start["command"].texts()};
}

}  // namespace redoubt::client
