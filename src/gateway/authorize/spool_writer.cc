#include "gateway/authorize/spool_writer.h"

#include "base/clock.h"

namespace redoubt::gateway {
namespace {

// Waking the supervisor for each record would cost more than the request.
constexpr int64_t kSpoolTickMs = 10;
constexpr uint64_t kMostUnreadBytes = kMiB;

}  // namespace

SpoolWriter::SpoolWriter(Scheduler& scheduler, SupervisorLink& supervisor, Fd file,
                         uint64_t journal_limit)
    : scheduler_(scheduler),
      supervisor_(supervisor),
      file_(std::move(file)),
      most_unread_(std::min(kMostUnreadBytes, journal_limit / 64)) {}

void SpoolWriter::begin_batch() {
  ipc::encode_onto(batch_, gateway_protocol::BatchBegun{wall_clock_ns()});
  if (!tick_) schedule_tick();
}

void SpoolWriter::schedule_tick() {
  tick_.emplace(scheduler_, kSpoolTickMs, [this] {
    announce();
    tick_.reset();
  });
}

void SpoolWriter::flush() {
  if (batch_.empty()) return;
  if (Result<> written = write_all(file_.get(), batch_); !written) {
    supervisor_.exit_with(or_fix(located(std::move(written), "its spool for the journal"),
                                 "free some space on that disk, or set REDOUBT_HOME")
                              .error());
  }
  written_ += batch_.size();
  batch_.clear();
  if (batch_.capacity() > kMostUnreadBytes) batch_.shrink_to_fit();
}

Task<> SpoolWriter::flush_together() {
  const uint64_t goal = written_ + batch_.size();
  co_await scheduler_.yield();
  if (written_ < goal) flush();
}

void SpoolWriter::announce() {
  flush();
  if (std::exchange(announced_, written_) < written_) supervisor_.tell({written_});
}

Task<> SpoolWriter::wait_for_supervisor() {
  while (is_too_far_ahead()) {
    announce();
    Event has_read(scheduler_);
    waiting_.push_back(&has_read);
    co_await has_read.wait();
  }
}

void SpoolWriter::note_read(uint64_t bytes) {
  read_ = bytes;
  for (Event* waiter : std::exchange(waiting_, {})) waiter->set();
}

}  // namespace redoubt::gateway
