#include "frontends/mcp/wrap/wrapper.h"

#include <unistd.h>

#include "base/report.h"
#include "base/unicode.h"
#include "base/units.h"
#include "client/command_pump.h"
#include "frontends/mcp/rpc/client_link.h"
#include "frontends/mcp/wrap/mediator.h"

namespace redoubt::mcp {
namespace {

constexpr size_t kLongestLogLine = 16 * kKiB;
// Past the first the client has to wait. Only a server's own flood of requests reaches the second.
constexpr size_t kBacklogToPause = kMaxMessageSize;
constexpr size_t kBacklogToKill = 8 * kMaxMessageSize;
constexpr int64_t kLastAnswersMs = 60'000;

void log_line(std::string_view line) {
  ignore_failure(write_all(STDERR_FILENO, printable_lines(line.substr(0, kLongestLogLine)) + "\n"));
}

client::OutputSink sink_into(LineSplitter& lines) {
  return {.write = [&lines](std::string_view bytes) -> Result<> {
            lines.add(bytes);
            return {};
          },
          .on_end = [&lines] { lines.end(); }};
}

class Wrapper {
 public:
  Wrapper(const client::LiveSandbox& sandbox, const Wrapped& wrapped, ToolPins pins,
          client::Execution server)
      : server_(std::move(server)),
        pins_(std::move(pins)),
        gate_(loop_, sandbox, wrapped.name),
        mediator_({gate_, pins_, wrapped.grants,
                   [this](std::string_view message) { client_.send(message); },
                   [this](std::string_view message) { send_to_server(message); }}),
        client_(loop_, {.on_message =
                            [this](Message message) { mediator_.from_client(std::move(message)); },
                        .on_refused =
                            [this](const Remains& remains, const std::string& reason) {
                              mediator_.refuse_clients_line(remains, reason);
                            },
                        .on_end = [this] { wind_down(); }}),
        output_(kMaxMessageSize, {.on_line = [this](std::string_view line) { take_line(line); },
                                  .on_too_long =
                                      [this](std::string_view start) {
                                        mediator_.refuse_line(remains_of(start),
                                                              "a message of more than " +
                                                                  format_bytes(kMaxMessageSize));
                                      }}),
        log_(kLongestLogLine, {.on_line = log_line, .on_too_long = log_line}),
        pump_(loop_, server_,
              {.keeps_input_open = true,
               .output = sink_into(output_),
               .errors = sink_into(log_),
               .on_input_sent = [this] { client_.input().resume(); }}) {}

  client::ExecOutcome run() {
    while (!pump_.result() && !client_.has_gone() && !is_over_) {
      loop_.turn();
      if (is_winding_down_ && !mediator_.owes_answers()) {
        is_winding_down_ = false;
        loop_.after(client::kTimeoutGraceMs, [this] { is_over_ = true; });
      }
    }
    pump_.finish();
    gate_.give_up("the server has ended");
    mediator_.fail_requests("the server has ended");
    return server_.outcome().value_or(client::ExecOutcome());
  }

 private:
  void take_line(std::string_view line) {
    auto message = Message::parse(line);
    if (message) return mediator_.from_server(std::move(*message));
    // Many servers print a greeting.
    if (!trim(line).starts_with('{') && !trim(line).starts_with("[{")) return log_line(line);
    say("refused what the server sent: it is " + message.error().message);
    mediator_.refuse_line(remains_of(line), message.error().message);
  }

  void send_to_server(std::string_view message) {
    if (pump_.backlog() > kBacklogToKill) return server_.kill();
    pump_.send(concat(message, "\n"));
    if (pump_.backlog() > kBacklogToPause) client_.input().pause();
  }

  // The end of its input tells a server to exit.
  void wind_down() {
    gate_.give_up("the client has ended");
    pump_.end_input();
    is_winding_down_ = true;
    loop_.after(kLastAnswersMs, [this] { is_over_ = true; });
  }

  EventLoop loop_;
  client::Execution server_;
  ToolPins pins_;
  GateClient gate_;
  Mediator mediator_;
  ClientLink client_;
  LineSplitter output_;
  LineSplitter log_;
  client::CommandPump pump_;
  bool is_winding_down_ = false;
  bool is_over_ = false;
};

}  // namespace

Result<client::ExecOutcome> wrap(const store::State& state, const client::LiveSandbox& sandbox,
                                 const Wrapped& server) {
  ToolPins pins = TRY(ToolPins::open(state.directory(), sandbox.record().project, server.name));
  return Wrapper(sandbox, server, std::move(pins), TRY(sandbox.start({.command = server.command})))
      .run();
}

}  // namespace redoubt::mcp
