#include "journal/outbox.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/report.h"
#include "journal/otlp.h"
#include "journal/reader.h"

namespace redoubt::journal {
namespace {

constexpr int kMarkVersion = 1;
constexpr std::string_view kSuffix = ".json";
constexpr size_t kSmallestBatch = 4 * kKiB;

// Where a mark is damaged, or its journal has been cut, all is sent again.
Result<off_t> read_mark(int file, off_t journal_size) {
  const JsonValue mark = read_all(file, kKiB).and_then(JsonValue::parse).value_or(JsonValue());
  if (const int64_t version = mark["version"].number(); version > 0)
    TRY(check_format_version(version, kMarkVersion, "the outbox"));
  const int64_t sent = mark["sent"].number();
  return sent < 0 || sent > journal_size ? 0 : sent;
}

// An empty mark is valid: nothing has been sent yet.
bool is_damaged_mark(const Directory& state, const std::string& path) {
  const std::string text = state.read(path, kKiB).value_or(state.has(path) ? "?" : "");
  return !text.empty() && JsonValue::parse(text).value_or(JsonValue())["version"].number() < 1;
}

Result<> write_mark(int file, off_t sent) {
  const std::string text =
      JsonObject().number("version", kMarkVersion).number("sent", sent).str() + "\n";
  TRY(check(pwrite(file, text.data(), text.size(), 0), "cannot write to the outbox"));
  return check(ftruncate(file, static_cast<off_t>(text.size())), "cannot write to the outbox");
}

struct Batch {
  std::string request;
  size_t records = 0;
  off_t end = 0;
};

Result<Batch> read_batch(const Directory& state, const std::string& id, off_t start, size_t size) {
  JournalReader reader = TRY(JournalReader::open(state, id, start));
  OtlpBatch records(id);
  Batch batch{.end = start};
  while (records.size() < size) {
    const auto line = TRY(reader.next());
    if (!line) break;
    // A long record is sent whole in a batch of its own, unless the collector has refused that
    // size.
    if (batch.records > 0 && line->size() > size) break;
    records.add(*line, size == OtlpBatch::kUsualSize ? SIZE_MAX : size);
    ++batch.records;
    batch.end += static_cast<off_t>(line->size()) + 1;
  }
  batch.request = records.take();
  return batch;
}

}  // namespace

std::string Outbox::mark_path(const std::string& id) {
  return concat("outbox/", id, kSuffix);
}

Result<> Outbox::enrol(const std::string& id) const {
  TRY(state_.make_subdirectory("outbox"));
  TRY(state_.open_file(mark_path(id), O_WRONLY | O_CREAT, 0600));
  return {};
}

bool Outbox::has(const std::string& id) const {
  return state_.has(mark_path(id));
}

Result<Strings> Outbox::ids() const {
  Strings ids;
  if (!state_.has("outbox")) return ids;
  for (const DirectoryEntry& entry : TRY(TRY(state_.subdirectory("outbox")).entries())) {
    if (entry.name.ends_with(kSuffix))
      ids.push_back(entry.name.substr(0, entry.name.size() - kSuffix.size()));
  }
  return ids;
}

Result<bool> Outbox::has_unsent(const std::string& id) const {
  const auto journal = TRY(state_.status(journal_path(id)));
  if (!journal || !TRY(state_.status(mark_path(id)))) return false;
  const Fd mark = TRY(state_.open_file(mark_path(id), O_RDONLY));
  const off_t start = TRY(read_mark(mark.get(), journal->st_size));
  // A torn last record, left by a crash, will never be sent.
  JournalReader reader = TRY(JournalReader::open(state_, id, start));
  return TRY(reader.next()).has_value();
}

std::vector<Error> Outbox::find_damage() const {
  std::vector<Error> damage;
  for (const std::string& id : ids().value_or(Strings())) {
    if (is_damaged_mark(state_, mark_path(id)))
      damage.push_back(
          {.message = state_.path_of(mark_path(id)) + " is damaged", .fix = "redoubt log --send"});
  }
  return damage;
}

Result<size_t> Outbox::send_next(const std::string& id, const Sender& send) const {
  const Fd mark = TRY(state_.open_file(mark_path(id), O_RDWR));
  TRY(check(TEMP_FAILURE_RETRY(flock(mark.get(), LOCK_EX)), "cannot lock the outbox"));
  const auto journal = TRY(state_.status(journal_path(id)));
  if (!journal) return 0;
  if (is_damaged_mark(state_, mark_path(id))) {
    say(state_.path_of(mark_path(id)) + " was damaged, so its journal is sent from the start");
    TRY(check(ftruncate(mark.get(), 0), "cannot write to the outbox"));
  }
  const off_t start = TRY(read_mark(mark.get(), journal->st_size));
  if (start == journal->st_size) return 0;
  for (size_t size = OtlpBatch::kUsualSize;; size /= 4) {
    const Batch batch = TRY(read_batch(state_, id, start, size));
    if (batch.records == 0) return 0;
    const Result<> sent = send(batch.request);
    if (!sent && sent.error().kind == ErrorKind::kTooLarge && size > kSmallestBatch) continue;
    TRY(sent);
    TRY(write_mark(mark.get(), batch.end));
    return batch.records;
  }
}

}  // namespace redoubt::journal
