#include "store/retention.h"

#include <algorithm>
#include <map>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"
#include "journal/head.h"
#include "journal/outbox.h"

namespace redoubt::store {
namespace {

constexpr const char* kRetentionName = "retention.json";
constexpr int kRetentionVersion = 1;

// One journal with its head and its mark in the outbox, or whichever of those are left.
struct JournalFiles {
  std::string id;
  int64_t written_ns = 0;
  uint64_t bytes = 0;  // on the disk, since most journals are smaller than a block
};

Result<std::vector<JournalFiles>> list_oldest_first(const Directory& state) {
  std::map<std::string, JournalFiles> by_id;
  for (const char* folder : {"journals", "heads", "outbox"}) {
    if (!state.has(folder)) continue;
    const Directory files = TRY(state.subdirectory(folder));
    for (const DirectoryEntry& entry : TRY(files.entries())) {
      const std::string id(cut(entry.name, '.').before);
      const bool is_ours = parse_unsigned(id, 16) &&
                           contains(Strings{journal::journal_path(id), journal::head_path(id),
                                            journal::Outbox::mark_path(id)},
                                    concat(folder, "/", entry.name));
      const auto status = TRY(files.status(entry.name));
      if (!is_ours || !status) continue;
      JournalFiles& found = by_id[id];
      found.id = id;
      found.written_ns = std::max(found.written_ns, nanoseconds(status->st_mtim));
      found.bytes += status->st_blocks * 512;
    }
  }
  std::vector<JournalFiles> all;
  all.reserve(by_id.size());
  for (auto& [id, files] : by_id) all.push_back(std::move(files));
  std::ranges::sort(all, {}, &JournalFiles::written_ns);
  return all;
}

}  // namespace

Result<Retention> Retention::load(const Directory& state) {
  const auto text = state.read(kRetentionName);
  if (!text && text.error().is_not_found()) return Retention();
  const std::string path = state.path_of(kRetentionName);
  const JsonValue json =
      JsonValue::parse(decode_text(TRY(text)).value_or("")).value_or(JsonValue());
  if (const int64_t version = json["version"].number(); version > 0)
    TRY(check_format_version(version, kRetentionVersion, path));
  if (json["journal_age_ms"].number() <= 0 || json["journal_bytes"].number() <= 0) {
    return fail(path + " is damaged, so no journal is removed",
                "set both anew: redoubt prune --journal-age 90d --journal-size 4GiB");
  }
  Retention retention{.age_ms = static_cast<uint64_t>(json["journal_age_ms"].number()),
                      .bytes = static_cast<uint64_t>(json["journal_bytes"].number())};
  if (const int64_t age = json["state_age_ms"].number(); age > 0) retention.state_age_ms = age;
  if (const int64_t size = json["state_bytes"].number(); size > 0) retention.state_bytes = size;
  return retention;
}

Result<> Retention::save(const Directory& state) const {
  JsonObject json;
  json.number("version", kRetentionVersion)
      .number("journal_age_ms", static_cast<int64_t>(age_ms))
      .number("journal_bytes", static_cast<int64_t>(bytes))
      .number("state_age_ms", static_cast<int64_t>(state_age_ms))
      .number("state_bytes", static_cast<int64_t>(state_bytes));
  return state.replace_durably(kRetentionName, json.str() + "\n");
}

Result<PrunedJournals> prune_journals(const Directory& state, const JournalPruning& pruning) {
  std::vector<JournalFiles> journals = TRY(list_oldest_first(state));
  // A sandbox is stored before its journal is begun, and an id never comes back.
  std::erase_if(journals, [&](const JournalFiles& files) {
    const auto sandbox = state.status("sandboxes/" + files.id);
    return !sandbox || sandbox->has_value();
  });
  uint64_t total = 0;
  for (const JournalFiles& files : journals) total += files.bytes;

  PrunedJournals pruned;
  const int64_t now_ns = wall_clock_ns();
  for (const JournalFiles& files : journals) {
    const uint64_t age_ms = std::max<int64_t>(now_ns - files.written_ns, 0) / 1'000'000;
    const bool is_due = age_ms > pruning.retention.age_ms || total > pruning.retention.bytes;
    if (!is_due || age_ms < pruning.grace_ms) break;
    // One that has to stay takes no newer one's room.
    total -= files.bytes;
    if (journal::Outbox(state).has_unsent(files.id).value_or(true)) {
      ++pruned.unsent;
      if (!pruning.removes_unsent) continue;
    }
    // The journal first: one that has lost its head would look tampered with.
    for (const std::string& path : {journal::journal_path(files.id), journal::head_path(files.id),
                                    journal::Outbox::mark_path(files.id)})
      TRY(state.remove(path));
    ++pruned.removed;
    pruned.bytes += files.bytes;
  }
  return pruned;
}

}  // namespace redoubt::store
