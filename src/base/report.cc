#include "base/report.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/fd.h"
#include "base/report_sink.h"
#include "base/unicode.h"

namespace redoubt {
namespace {

constexpr int kReaderTimeoutMs = 1000;

struct Diversion {
  std::atomic<const ReportSink*> sink = nullptr;
  std::atomic<pid_t> process = 0;
};

Diversion& diversion() {
  static constinit Diversion current;
  return current;
}

// A supervisor blocks signals and handles them in its event loop. If a write to standard error
// blocked, it would handle no signal and enforce no limit.
bool would_stall_for_good() {
  static constinit std::atomic<bool> has_stalled = false;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  if (sigismember(&blocked, SIGTERM) != 1) return false;
  has_stalled = !wait_for(STDERR_FILENO, POLLOUT, has_stalled ? 0 : kReaderTimeoutMs);
  return has_stalled;
}

void write_line(std::string_view prefix, std::string_view line) {
  termios settings{};
  const bool raw = tcgetattr(STDERR_FILENO, &settings) == 0 && (settings.c_oflag & OPOST) == 0;
  const std::string text = concat(prefix, printable(line), raw ? "\r\n" : "\n");
  const ReportSink* sink = diversion().sink;
  if (sink != nullptr && diversion().process == getpid()) return (*sink)(text);
  if (!would_stall_for_good()) ignore_failure(write_all(STDERR_FILENO, text));
}

}  // namespace

void divert_reports(const ReportSink* sink) {
  diversion().process = getpid();
  diversion().sink = sink;
}

void say(std::string_view line) {
  write_line("redoubt: ", line);
}

void say_more(std::string_view line) {
  write_line("  ", line);
}

void say(const Error& error) {
  say(error.message);
  if (!error.fix.empty()) write_line("  fix: ", error.fix);
}

}  // namespace redoubt
