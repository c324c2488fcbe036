#include "client/attached.h"

#include <unistd.h>

#include <csignal>

#include "client/command_pump.h"
#include "client/remote_questions.h"
#include "client/remote_terminal.h"
#include "supervisor/signal_catcher.h"
#include "supervisor/terminal_asker.h"

namespace redoubt::client {
namespace {

class Attachment {
 public:
  Attachment(EventLoop& loop, Execution execution)
      : execution_(std::move(execution)),
        loop_(loop),
        console_(loop_,
                 {.signal = [this](int number) { execution_.signal(number, true); },
                  .resume = [this](bool in_foreground) { execution_.resume(in_foreground); },
                  // The supervisor goes on enforcing the limits, so nothing has to be frozen.
                  .freeze =
                      [this] {
                        execution_.signal(SIGTSTP, true);
                        return true;
                      },
                  .release = [] {}}) {}

  Result<Ending> run(const backend::StreamPlan& plan, const supervisor::SignalCatcher& catcher,
                     approvals::QuestionSource* questions, terminal::TerminalAccess access) {
    const Fd signals = TRY(catcher.open());
    loop_.watch(signals.get(), [&] { take_signals(signals); });
    if (execution_.streams().output) watch_reader(STDOUT_FILENO);
    if (execution_.streams().errors) watch_reader(STDERR_FILENO);
    TRY(console_.start(plan, std::move(execution_.streams()), std::move(access)));
    CommandPump pump(loop_, execution_,
                     {.on_stopped = [this](int signal) { console_.on_command_stopped(signal); }});
    std::optional<supervisor::TerminalAsker> asker;
    if (questions != nullptr) asker.emplace(loop_, *questions, console_);
    while (!pump.result()) loop_.turn();
    if (asker) asker->leave();

    const ExecOutcome outcome = execution_.outcome().value_or(ExecOutcome());
    Ending ending{.status = outcome.status};
    if (!outcome.message.empty()) ending.cause = outcome.cause();
    if (ending.cause) console_.hurry();
    if (const auto shown = console_.finish(ending.status); !shown)
      ending = {.status = supervisor::kOwnFailureStatus, .cause = shown.error()};
    if (ending.status == 128 + SIGINT) ending.interrupted = console_.interrupted();
    return ending;
  }

 private:
  // The relay closes its end when it can write no more, and then so must the supervisor.
  void watch_reader(int descriptor) {
    loop_.after(kReaderPollMs, [this, descriptor] {
      if (console_.has_closed(descriptor)) return execution_.close_output(descriptor);
      watch_reader(descriptor);
    });
  }

  void take_signals(const Fd& signals) {
    supervisor::SignalCatcher::take(signals, [this](int number, bool from_terminal) {
      if (number == SIGCHLD || console_.take_signal(number, from_terminal)) return;
      execution_.signal(number, from_terminal || number == SIGHUP);
      if (number != SIGTERM && number != SIGHUP) return;
      execution_.resume(false);
      loop_.after(supervisor::kTerminationGraceMs, [this] { execution_.kill(); });
    });
  }

  static constexpr int64_t kReaderPollMs = 25;

  Execution execution_;
  EventLoop& loop_;
  supervisor::Console console_;
};

}  // namespace

Result<Ending> execute_attached(const LiveSandbox& sandbox, ExecRequest request) {
  const backend::StreamPlan plan = supervisor::Console::plan();
  request.streams = plan;
  request.in_foreground = plan.input_is_terminal && plan.output_is_terminal &&
                          terminal::UserTerminal::find().is_in_foreground();
  const supervisor::SignalCatcher catcher;
  EventLoop loop;
  // Before the command, whose first request may need an answer.
  const auto questions = plan.has_terminal() ? RemoteQuestions::attend(sandbox, loop) : nullptr;
  terminal::TerminalAccess access =
      plan.has_terminal() ? remote_terminal_access(sandbox) : terminal::TerminalAccess();
  return Attachment(loop, TRY(sandbox.start(request)))
      .run(plan, catcher, questions.get(), std::move(access));
}

}  // namespace redoubt::client
