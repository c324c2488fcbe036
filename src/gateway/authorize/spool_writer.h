#pragma once

#include <list>

#include "gateway/supervisor_link.h"
#include "ipc/gateway_records.h"

namespace redoubt::gateway {

// Appends the gateway's records to its spool, from which the supervisor fills the journal. Once
// written, a record outlives both processes. If a write fails, the gateway exits.
class SpoolWriter {
 public:
  SpoolWriter(Scheduler& scheduler, SupervisorLink& supervisor, Fd file, uint64_t journal_limit);

  // It is written within a moment, with whatever else has come by then.
  template <typename Record>
  void append(const Record& record) {
    if (batch_.empty()) begin_batch();
    ipc::encode_onto(batch_, record);
  }
  // Writes what has been appended. Nothing may be sent on a record's account before that.
  void flush();
  // Likewise, but first lets the tasks that are ready add theirs, so that one write serves all.
  Task<> flush_together();

  // The journal has a limit, so the gateway may be only so far ahead of it.
  bool is_too_far_ahead() const { return written_ + batch_.size() - read_ > most_unread_; }
  Task<> wait_for_supervisor();
  void note_read(uint64_t bytes);

 private:
  void begin_batch();
  void schedule_tick();
  void announce();

  Scheduler& scheduler_;
  SupervisorLink& supervisor_;
  Fd file_;
  uint64_t most_unread_;
  std::string batch_;
  uint64_t written_ = 0;
  uint64_t announced_ = 0;
  uint64_t read_ = 0;
  std::optional<DelayedCall> tick_;
  std::list<Event*> waiting_;
};

}  // namespace redoubt::gateway
