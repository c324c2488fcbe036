#include "journal/verify.h"

#include <unistd.h>

#include "journal/head.h"
#include "journal/reader.h"

namespace redoubt::journal {
namespace {

using KeptHead = Result<std::optional<ChainHead>>;

// Heads are read without a lock, since a stopped reader would block the sandbox. A read may
// therefore see a partial write, and is retried.
KeptHead load_head(const Directory& state, const std::string& id, const SigningKey& key) {
  const auto file = state.open_regular(head_path(id));
  if (!file) return file.error().is_not_found() ? KeptHead() : Failure(file.error());
  for (int tries = 1;; ++tries) {
    KeptHead head = read_head(file->get(), id, key);
    if (head || tries == 3) return head;
    usleep(1000);
  }
}

class Verifier {
 public:
  Verifier(std::string id, const SigningKey& key, std::optional<ChainHead> kept)
      : id_(std::move(id)), key_(key), kept_(std::move(kept)) {}

  Result<> take(std::string_view line) {
    const Envelope record = TRY(check_place(line));
    if (record.type == "checkpoint") {
      TRY(check_signature(line, record));
    } else if (is_sealed_ || has_seal(line)) {
      TRY(check_sealed(line, record));
    } else {
      TRY(check_unsealed(record));
    }
    if (record.type == "sandbox.start" && is_open_) note_crash();
    if (record.type == "sandbox.start" || record.type == "sandbox.end")
      is_open_ = record.type == "sandbox.start";
    chain_.advance(line);
    if (kept_ && kept_->seq == chain_.seq && *kept_ != chain_)
      return fail(concat("record ", record.seq, " is not the one that was written there"));
    return {};
  }

  Result<Verification> finish(std::string_view unfinished, bool is_running) {
    found_.records = chain_.seq - 1;
    if (kept_ && chain_.seq < kept_->seq) {
      return fail(concat("record ", chain_.seq, " is missing: the end was cut off, and ",
                         counted(kept_->seq - chain_.seq, "record"), " with it"));
    }
    if (found_.records == 0) return fail("the journal is empty");
    if (is_running) return found_;
    if (!is_sealed_) TRY(check_unsealed_end(unsigned_ + (unfinished.empty() ? 0 : 1)));
    if (!unfinished.empty() && !could_be_torn(unfinished)) return fail_added();
    if (is_open_ || !unfinished.empty()) note_crash();
    return found_;
  }

  bool is_sealed() const { return is_sealed_; }

 private:
  bool is_past_head() const { return kept_ && chain_.seq >= kept_->seq; }

  Failure fail_added() const {
    return fail(concat("record ", chain_.seq, " was added: redoubt did not write it"));
  }

  void note_crash() {
    ++found_.crashes;
    found_.crashed_after = chain_.seq - 1;
  }

  Result<Envelope> check_place(std::string_view line) const {
    const int64_t seq = chain_.seq;
    const auto record = envelope_of(line);
    const bool fits = record && record->seq == seq && record->prev == chain_.prev;
    if (fits) return *record;
    if (is_past_head()) return fail_added();
    if (!record)
      return fail(concat("record ", seq, JsonValue::parse(line) ? " was changed" : " is not JSON"));
    if (record->seq != seq) {
      return fail(
          concat("record ", seq, " is missing or out of place: its line has number ", record->seq));
    }
    if (seq == 1 || is_sealed_) return fail(concat("record ", seq, " was changed"));
    return fail(concat("record ", seq - 1, " was changed, or else the hash of it in record ", seq));
  }

  Result<> check_signature(std::string_view line, const Envelope& record) {
    const int64_t first = record.seq - std::exchange(unsigned_, 0);
    if (line == format_checkpoint(chain_, record.time, id_, key_)) return {};
    if (is_past_head()) return fail_added();
    return fail(
        concat("the signature in record ", record.seq, " does not verify: ",
               is_sealed_ ? "that record" : concat("one of records ", first, " to ", record.seq),
               " was changed"));
  }

  Result<> check_sealed(std::string_view line, const Envelope& record) {
    if (!seal_verifies(line, id_, key_)) {
      if (is_past_head()) return fail_added();
      return fail(concat("record ", record.seq, " was changed",
                         record.seq == 1 ? ", or is from another journal or key" : ""));
    }
    if (!std::exchange(is_sealed_, true)) TRY(check_unsealed_end(unsigned_));
    if (record.type != "journal.head_lost") return {};
    return fail(concat("its head was lost before record ", record.seq,
                       ", so records may have been cut off there"));
  }

  // The oldest journals have checkpoints but no seals. Each writer signed everything before it, so
  // an unsigned gap must fail, and a crash cannot be told from truncation.
  Result<> check_unsealed(const Envelope& record) {
    if (!is_open_ && unsigned_ > 0)
      return fail(concat("record ", record.seq - 1, " was not signed when it was written"));
    if (record.type == "sandbox.start") TRY(check_unsealed_end(0));
    ++unsigned_;
    return {};
  }

  Result<> check_unsealed_end(int64_t uncovered) const {
    constexpr std::string_view kDoubt =
        ". Those have no seals, so a crash cannot be told from tampering";
    if (uncovered > 0)
      return fail(
          concat("no signature covers the records from ", chain_.seq - unsigned_, " on", kDoubt));
    if (is_open_)
      return fail(concat("the run in the records before ", chain_.seq, " has no end", kDoubt));
    return {};
  }

  // Whether this could be a torn write: the start of a record whose writer was killed.
  bool could_be_torn(std::string_view part) const {
    const std::string opening = concat(R"({"seq":)", chain_.seq, R"(,"time":")");
    if (!part.starts_with(opening)) return opening.starts_with(part);
    const auto record = envelope_of(part);
    if (record && record->prev != chain_.prev) return false;
    if (!JsonValue::parse(part)) return true;
    return seal_verifies(part, id_, key_) ||
           (record && part == format_checkpoint(chain_, record->time, id_, key_));
  }

  std::string id_;
  SigningKey key_;
  std::optional<ChainHead> kept_;
  ChainHead chain_;
  Verification found_;
  bool is_open_ = false;  // a run has started and not ended
  bool is_sealed_ = false;
  int64_t unsigned_ = 0;  // records with neither a seal nor a checkpoint after them
};

}  // namespace

Result<Verification> verify_journal(const Directory& state, const std::string& id,
                                    const std::function<bool()>& is_running) {
  const SigningKey key = TRY(SigningKey::load(state));
  const bool was_running = is_running();
  // Read the head before the journal, which may grow meanwhile.
  const KeptHead kept = load_head(state, id, key);
  Verifier verifier(id, key, kept.value_or(std::nullopt));
  JournalReader reader = TRY(JournalReader::open(state, id));
  while (const auto line = TRY(reader.next())) TRY(verifier.take(*line));
  if (!TRY(kept) && verifier.is_sealed() && !TRY(load_head(state, id, key))) {
    return fail(concat("its head, ", state.path_of(head_path(id)),
                       ", is missing, so its end may have been cut off"));
  }
  return verifier.finish(reader.unfinished_line(), was_running || is_running());
}

std::vector<Error> find_damaged_heads(const Directory& state) {
  const auto key = SigningKey::load(state);
  const auto entries = state.subdirectory("heads").and_then(&Directory::entries);
  if (!key || !entries) return {};
  std::vector<Error> damage;
  for (const DirectoryEntry& entry : *entries) {
    const std::string id(cut(entry.name, '.').before);
    const auto journal = state.status(journal_path(id)).value_or(std::nullopt);
    if (!journal || journal->st_size == 0) continue;
    if (const KeptHead head = load_head(state, id, *key); head && *head) continue;
    damage.push_back(
        {.message = state.path_of(head_path(id)) + " is damaged, or from another key",
         .fix = "restore it, or remove it; redoubt log " + id + " still shows the records"});
  }
  return damage;
}

}  // namespace redoubt::journal
