#include "terminal/queued_reports.h"

#include <poll.h>
#include <unistd.h>

#include <system_error>

#include "base/fd.h"
#include "base/text.h"

namespace redoubt::terminal {
namespace {

constexpr size_t kMostUnreadReports = size_t{1} << 20;
// A reader that keeps up gets each line before whatever redoubt does next.
constexpr int kLineWaitMs = 100;
constexpr int kLastLinesWaitMs = 1000;

}  // namespace

QueuedReports::~QueuedReports() {
  divert_reports(nullptr);
  if (writer_) writer_->await_written(kLastLinesWaitMs);
}

void QueuedReports::add(std::string_view line) {
  const std::scoped_lock lock(mutex_);
  try {
    if (!writer_) writer_.emplace(STDERR_FILENO);
  } catch (const std::system_error&) {
    // At the limit on processes, the line may be the one that says so.
    if (wait_for(STDERR_FILENO, POLLOUT, 0)) ignore_failure(write_all(STDERR_FILENO, line));
    return;
  }
  if (writer_->unwritten() > kMostUnreadReports) {
    ++dropped_;
    return;
  }
  report_dropped();
  writer_->add(line);
  writer_->await_written(kLineWaitMs);
}

void QueuedReports::report_dropped() {
  if (dropped_ == 0 || !writer_) return;
  writer_->add(concat("redoubt: ", std::exchange(dropped_, 0),
                      " of its messages were dropped, as nothing read them\r\n"));
}

bool QueuedReports::drain(int milliseconds) {
  const std::scoped_lock lock(mutex_);
  report_dropped();
  if (!writer_ || writer_->await_written(milliseconds)) return true;
  poll(nullptr, 0, milliseconds);
  return false;
}

void QueuedReports::interrupt_writes() {
  const std::scoped_lock lock(mutex_);
  if (writer_) writer_->interrupt();
}

}  // namespace redoubt::terminal
