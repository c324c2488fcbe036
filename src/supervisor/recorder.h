#pragma once

#include <functional>
#include <optional>

#include "backend/exec_record.h"
#include "journal/writer.h"
#include "policy/policy.h"
#include "secrets/vault.h"

namespace redoubt::supervisor {

// A run's journal, with no secret in it. Once that has failed or is full, it allows nothing more.
class Recorder {
 public:
  Recorder(journal::JournalWriter journal, const secrets::Vault& vault,
           const policy::Limits& limits);

  void on_failure(std::function<void()> handler) { on_failure_ = std::move(handler); }
  const std::optional<Error>& failure() const { return failure_; }

  uint64_t limit() const { return limit_; }

  // False where the action must not happen.
  [[nodiscard]] bool record(std::string_view type, const JsonObject& fields);
  [[nodiscard]] bool record_exec(const backend::ExecRecord& exec);
  // Is called before `record` writes, to add what has happened earlier.
  void before_each_record(std::function<void()> hook) { before_record_ = std::move(hook); }
  // Queues a record for `flush` to write with others. Returns false if it is left out. One that
  // `has_happened` is still accepted when the journal is full.
  bool queue(std::string_view type, JsonObject fields, bool has_happened = false);
  [[nodiscard]] bool flush();
  // Signs what has been recorded since the last time.
  void checkpoint();

 private:
  JsonObject abridged(const Strings& argv) const;
  bool note(Result<> written);
  void give_up(Error error);

  journal::JournalWriter journal_;
  const secrets::Vault& vault_;
  std::vector<journal::JournalWriter::Entry> queued_;
  uint64_t queued_bytes_ = 0;
  uint64_t limit_;  // the most that this run may add
  std::function<void()> on_failure_;
  std::function<void()> before_record_;
  std::optional<Error> failure_;
  bool is_broken_ = false;
  bool has_unsigned_ = false;
};

}  // namespace redoubt::supervisor
