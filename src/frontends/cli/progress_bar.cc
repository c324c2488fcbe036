#include "frontends/cli/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "base/fd.h"
#include "base/units.h"

namespace redoubt::cli {
namespace {

constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGHUP};
constexpr int64_t kRedrawMs = 100;
constexpr uint64_t kBarWidth = 20;
constexpr std::string_view kClearLine = "\r\x1b[K";

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler has no other way
volatile sig_atomic_t caught_signal = 0;

// A signal that was ignored, as under nohup, stays so. A second one ends the process at once.
void handle_ending_signals(void (*handler)(int)) {
  for (const int number : kEndingSignals) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = handler;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(number, &action, nullptr);
  }
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar() : is_shown_(isatty(STDERR_FILENO) == 1) {
  handle_ending_signals([](int number) { caught_signal = number; });
}

ProgressBar::~ProgressBar() {
  if (!step_.empty()) ignore_failure(write_all(STDERR_FILENO, kClearLine));
  handle_ending_signals(SIG_DFL);
  if (caught_signal != 0) ignore_failure(raise(caught_signal));
}

Result<> ProgressBar::update(std::string_view step, uint64_t done, uint64_t total) {
  if (caught_signal != 0) return fail_with_errno(EINTR, "stopped");
  if (!is_shown_ || (step == step_ && steady_clock_ms() < next_draw_ms_)) return {};
  step_ = step;
  next_draw_ms_ = steady_clock_ms() + kRedrawMs;
  std::string line = concat(step, "  ", format_bytes(done));
  if (total > 0) {
    const uint64_t filled = std::min(done, total) * kBarWidth / total;
    line = concat(step, "  [", std::string(filled, '#'), std::string(kBarWidth - filled, '.'),
                  "]  ", format_bytes(done), " of ", format_bytes(total));
  }
  ignore_failure(
      write_all(STDERR_FILENO, concat(kClearLine, line.substr(0, terminal_width() - 1))));
  return {};
}

}  // namespace redoubt::cli
