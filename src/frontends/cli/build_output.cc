#include "frontends/cli/build_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/report.h"
#include "base/unicode.h"
#include "client/remote_questions.h"
#include "frontends/cli/run_summary.h"
#include "supervisor/terminal_asker.h"

namespace redoubt::cli {
namespace {

constexpr size_t kLongestOutputLine = 4 * kKiB;
constexpr size_t kLongestStepText = 300;
constexpr size_t kMostPausedOutput = 4 * kMiB;
constexpr int64_t kResumeCheckMs = 100;

std::string without_control_sequences(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find("\x1b[")) != std::string_view::npos;) {
    plain += text.substr(0, at);
    const size_t last = text.find_first_not_of("0123456789;:?", at + 2);
    text.remove_prefix(last == std::string_view::npos ? text.size() : last + 1);
  }
  return plain += text;
}

}  // namespace

std::string QuotedOutput::add(std::string_view bytes) {
  std::string lines;
  for (const char byte : bytes) {
    const bool ends_line = byte == '\n' || byte == '\r';
    if (!ends_line) line_ += byte;
    if (ends_line || line_.size() == kLongestOutputLine) lines += finish();
  }
  return lines;
}

std::string QuotedOutput::finish() {
  const std::string text = printable_lines(without_control_sequences(std::exchange(line_, {})));
  return trim(text).empty() ? "" : concat("  | ", text, "\n");
}

// A step has no terminal, so the console that shows its questions gets a pty that nothing uses.
class BuildOutput::TerminalAttendant final : public Attendant {
 public:
  TerminalAttendant(BuildOutput& output, EventLoop& loop)
      : output_(output),
        loop_(loop),
        console_(loop, {.signal = [](int) {},
                        .resume = [](bool) {},
                        .freeze = [] { return true; },
                        .release = [] {}}) {
    output_.attendant_ = this;
  }
  TerminalAttendant(const TerminalAttendant&) = delete;
  TerminalAttendant& operator=(const TerminalAttendant&) = delete;

  ~TerminalAttendant() override {
    if (asker_) asker_->leave();
    unused_.close();
    if (asker_) ignore_failure(console_.finish(0));
    output_.attendant_ = nullptr;
    output_.bar_.reset();
    paused_ += lines_.finish();
    show();
  }

  Result<> ask_questions_of(const client::LiveSandbox& sandbox) {
    questions_ = client::RemoteQuestions::attend(sandbox, loop_);
    if (!questions_) return {};
    Fd pty = TRY(own(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "cannot open a terminal"));
    TRY(check(unlockpt(pty.get()), "cannot open a terminal"));
    unused_ = TRY(own(ioctl(pty.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC),
                      "cannot open a terminal"));
    TRY(console_.start({.errors_is_terminal = true}, {.terminal = std::move(pty)}, {}));
    asker_.emplace(loop_, *questions_, console_);
    keep_showing();
    return {};
  }

  bool is_asking() const { return console_.is_in_prompt_mode(); }

  void on_output(std::string_view bytes) override {
    const std::string lines = lines_.add(bytes);
    if (paused_.size() < kMostPausedOutput) {
      paused_ += lines;
    } else {
      dropped_ += lines.size();
    }
    show();
  }

 private:
  // Nothing may be drawn over a question.
  void show() {
    if (is_asking()) return;
    ignore_failure(write_all(STDERR_FILENO, std::exchange(paused_, {})));
    if (const size_t dropped = std::exchange(dropped_, 0); dropped > 0)
      say(concat(dropped, " more bytes of output came during the question, and are not shown"));
  }

  void keep_showing() {
    show();
    loop_.after(kResumeCheckMs, [this] { keep_showing(); });
  }

  BuildOutput& output_;
  EventLoop& loop_;
  Fd unused_;
  supervisor::Console console_;
  std::unique_ptr<client::RemoteQuestions> questions_;
  std::optional<supervisor::TerminalAsker> asker_;
  QuotedOutput lines_;
  std::string paused_;
  size_t dropped_ = 0;
};

void BuildOutput::on_step(const Step& step) {
  bar_.reset();
  if (!shows_steps_) return;
  const std::string text = join(split(replace_all(std::string(step.text), "\t", " "), ' '), " ");
  say(concat("[", step.number, "/", step.count, "] ", step.is_cached ? "(cached) " : "",
             text.substr(0, kLongestStepText), text.size() > kLongestStepText ? "..." : ""));
}

void BuildOutput::on_notice(const Error& notice) {
  bar_.reset();
  say(notice);
}

Result<> BuildOutput::on_progress(std::string_view work, uint64_t done, uint64_t total) {
  if (attendant_ != nullptr && attendant_->is_asking()) return {};
  if (!bar_) bar_.emplace();
  return bar_->update(work, done, total);
}

void BuildOutput::on_traffic(const journal::Traffic& traffic, const std::string& sandbox_id) {
  bar_.reset();
  if (traffic.allowed + traffic.refused == 0) return;
  say_more(concat(counted(traffic.allowed, "request"), " allowed, ", traffic.refused,
                  " refused; see redoubt log ", sandbox_id));
  say_refusals(traffic, sandbox_id);
}

bool BuildOutput::can_ask() const {
  return terminal::UserTerminal::find().output >= 0;
}

Result<std::unique_ptr<builder::Observer::Attendant>> BuildOutput::attend(
    const client::LiveSandbox& sandbox, EventLoop& loop) {
  bar_.reset();
  auto attendant = std::make_unique<TerminalAttendant>(*this, loop);
  if (can_ask()) TRY(attendant->ask_questions_of(sandbox));
  return attendant;
}

}  // namespace redoubt::cli
