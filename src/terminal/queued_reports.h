#pragma once

#include <optional>

#include "base/report_sink.h"
#include "terminal/queued_writer.h"

namespace redoubt::terminal {

// While this exists, `say` does not wait for a reader of standard error that has stalled. Its
// lines are kept until the reader takes them.
class QueuedReports {
 public:
  QueuedReports() { divert_reports(&sink_); }
  QueuedReports(const QueuedReports&) = delete;
  QueuedReports& operator=(const QueuedReports&) = delete;
  // Drops the lines that are left once the reader has been stalled for a second.
  ~QueuedReports();

  // Waits about that long, and returns whether every line has been written.
  bool drain(int milliseconds);
  void interrupt_writes();

 private:
  void add(std::string_view line);
  void report_dropped();

  const ReportSink sink_ = [this](std::string_view line) { add(line); };
  std::mutex mutex_;
  std::optional<QueuedWriter> writer_;  // from the first line on: most runs have none
  size_t dropped_ = 0;
};

}  // namespace redoubt::terminal
