#include "frontends/mcp/wrap/wrapper.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/report.h"
#include "base/unicode.h"
#include "client/command_pump.h"
#include "client/gate_client.h"
#include "frontends/mcp/rpc/client_link.h"
#include "frontends/mcp/rpc/lines.h"
#include "frontends/mcp/rpc/tool_call.h"
#include "frontends/mcp/wrap/tool_pins.h"

namespace redoubt::mcp {
namespace {

namespace protocol = worker_protocol;
using protocol::Judge;
using protocol::Judged;

constexpr size_t kMaxChangesShown = 512 * kKiB;

void log_line(std::string_view line) {
  ignore_failure(
      write_all(STDERR_FILENO, printable_lines(line.substr(0, protocol::Log::kMaxSize)) + "\n"));
}

client::OutputSink sink_into(LineSplitter& lines) {
  return {.write = [&lines](std::string_view bytes) -> Result<> {
            lines.add(bytes);
            return {};
          },
          .on_end = [&lines] { lines.end(); }};
}

std::string key_of_ticket(uint64_t ticket) {
  return concat("ticket ", ticket);
}

// The unconfined side of `mcp wrap`. It has the sandbox, the pins and the way to the tool gate, and
// does for the worker what its messages ask.
class Wrapper {
 public:
  Wrapper(const client::LiveSandbox& sandbox, const Wrapped& wrapped, ToolPins pins,
          client::Execution server)
      : server_(std::move(server)),
        pins_(std::move(pins)),
        gate_(loop_, sandbox, wrapped.name),
        client_(loop_),
        log_(protocol::Log::kMaxSize, {.on_line = log_line, .on_too_long = log_line}) {}

  Result<client::ExecOutcome> run(const ServerGrants& grants) {
    TRY(start_worker(grants));
    client::CommandPump pump(loop_, server_, {.errors = sink_into(log_)});
    bool has_server_ended = false;
    while (!client_.is_worker_done() && !client_.has_worker_failed() && !client_.has_gone()) {
      loop_.turn();
      if (pump.result() && !std::exchange(has_server_ended, true)) tell_servers_end();
    }
    pump.finish();
    TRY(client_.report_failure(open_ids_));
    return server_.outcome().value_or(client::ExecOutcome());
  }

 private:
  Result<> start_worker(const ServerGrants& grants) {
    events_fd_ = TRY(own(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd"));
    // Closed here at the return, so that the server sees the worker close its input.
    const Fd input = std::move(server_.streams().input);
    const Fd output = std::move(server_.streams().output);
    return client_.start({.wraps_server = true, .grants = grants.names()},
                         {events_fd_.get(), input.get(), output.get()},
                         [this](const ipc::Frame& frame) { return take(frame); });
  }

  void tell_servers_end() {
    events_.has_server_ended = true;
    wake_worker();
    loop_.after(protocol::kLastAnswersMs,
                [this] { client_.fail_worker({"the MCP worker did not end with the server"}); });
  }

  void wake_worker() const { eventfd_write(events_fd_.get(), 1); }

  template <typename Message>
  Result<> take_as(const ipc::Frame& frame) {
    return handle(TRY(ipc::decode<Message>(frame)));
  }

  Result<> take(const ipc::Frame& frame) {
    switch (frame.type) {
      case protocol::Ask::kType:
        return take_as<protocol::Ask>(frame);
      case protocol::Withdraw::kType:
        return take_as<protocol::Withdraw>(frame);
      case protocol::BeginScreening::kType:
        return take_as<protocol::BeginScreening>(frame);
      case protocol::Screen::kType:
        return take_as<protocol::Screen>(frame);
      case protocol::EndScreening::kType:
        return take_as<protocol::EndScreening>(frame);
      case protocol::TakeEvents::kType:
        return take_as<protocol::TakeEvents>(frame);
      case protocol::OpenRequests::kType:
        return take_as<protocol::OpenRequests>(frame);
      case protocol::Log::kType:
        return take_as<protocol::Log>(frame);
      default:
        return take_as<protocol::KillServer>(frame);
    }
  }

  Result<> reply(const Result<protocol::Screened>& screened) {
    if (screened) return client_.worker().send(*screened);
    return client_.worker().send(ipc::Failed::from(screened.error()));
  }

  Result<> handle(protocol::Ask ask) {
    using enum Judge::Matter;
    const std::string key = key_of_ticket(ask.ticket);
    // A question of the kind kOwnCall needs no rule, and one of the kind kChange is ours to write.
    const Judge::Matter matter = ask.question.matter;
    if ((matter != kCall && matter != kRequest && matter != kMessage) ||
        ask.question.names.size() != 1 || gate_.is_waiting(key) ||
        ask.question.names[0].size() + ask.question.refusal.size() > 64 * kKiB ||
        (matter == kCall && !is_tool_name(ask.question.names[0])))
      return fail("the MCP worker asked a malformed question");
    if (matter == kCall) pins_.end_first_list();
    asked_ticket_ = ask.ticket;
    at_once_ = {.verdict = Judged::Verdict::kWait};
    gate_.ask(key, std::move(ask.question), [this, ticket = ask.ticket](const Judged& judged) {
      if (ticket == asked_ticket_) {
        at_once_ = judged;
      } else {
        events_.answers.push_back({ticket, judged});
        wake_worker();
      }
    });
    asked_ticket_.reset();
    return client_.worker().send(at_once_);
  }

  Result<> handle(const protocol::Withdraw& withdrawal) {
    gate_.withdraw(key_of_ticket(withdrawal.ticket));
    return {};
  }

  Result<> handle(const protocol::BeginScreening& begin) {
    changes_ = {};
    const Result<> begun = begin.begins_list ? pins_.begin_list() : Result<>();
    return reply(begun.map([] { return protocol::Screened(); }));
  }

  // What does not fit in one question waits for the next list.
  Result<> handle(protocol::Screen screen) {
    auto change = pins_.compare(screen.tool, std::move(screen.definition));
    if (!change) return reply(Failure(change.error()));
    const protocol::Screened screened{.has_changed = change->has_value()};
    if (*change && changes_.description.size() <= kMaxChangesShown) {
      changes_.description += (*change)->describe();
      changes_.shown.push_back(std::move(**change));
    }
    return reply(screened);
  }

  // One question for all, since an upgrade may change every tool.
  Result<> handle(const protocol::EndScreening& end) {
    if (end.ends_list) pins_.end_first_list();
    const Changes changes = std::exchange(changes_, {});
    const std::string key = "change " + sha256_hex(changes.description);
    if (changes.shown.empty() || gate_.is_waiting(key)) return {};
    Judge question{.matter = Judge::Matter::kChange, .details = changes.description};
    for (const ToolPins::Change& change : changes.shown)
      question.names.push_back(change.name().substr(0, 256));
    gate_.ask(key, std::move(question), [this, shown = changes.shown](const Judged& judged) {
      if (!judged.allows()) return say("what the server has changed is withheld: " + judged.reason);
      for (const ToolPins::Change& change : shown) {
        const Result<> accepted = pins_.accept(change);
        accepted ? events_.approved_tools.push_back(change.tool) : say(accepted.error());
      }
      wake_worker();
    });
    return {};
  }

  Result<> handle(const protocol::TakeEvents& /*request*/) {
    return client_.worker().send(std::exchange(events_, {}));
  }

  Result<> handle(protocol::OpenRequests open) {
    if (open.ids.size() > protocol::OpenRequests::kMaxIds)
      return fail("the MCP worker listed too many requests");
    open_ids_ = std::move(open.ids);
    return {};
  }

  static Result<> handle(const protocol::Log& log) {
    const std::string text = log.text.substr(0, protocol::Log::kMaxSize);
    log.is_refusal ? say("refused what the server sent: it is " + printable(text)) : log_line(text);
    return {};
  }

  Result<> handle(const protocol::KillServer& /*request*/) {
    if (!server_.outcome()) server_.kill();
    return {};
  }

  // Those of the result that is being screened.
  struct Changes {
    std::vector<ToolPins::Change> shown;
    std::string description;
  };

  EventLoop loop_;
  client::Execution server_;
  ToolPins pins_;
  client::GateClient gate_;
  ClientLink client_;
  LineSplitter log_;
  Fd events_fd_;
  protocol::Events events_;
  Changes changes_;
  Strings open_ids_;
  // While the worker waits for the reply to an Ask: its ticket, and that reply.
  std::optional<uint64_t> asked_ticket_;
  Judged at_once_;
};

}  // namespace

Result<client::ExecOutcome> wrap(const store::State& state, const client::LiveSandbox& sandbox,
                                 const Wrapped& server) {
  ToolPins pins = TRY(ToolPins::open(state.directory(), sandbox.record().project, server.name));
  client::Execution execution = TRY(sandbox.start({.command = server.command}));
  return Wrapper(sandbox, server, std::move(pins), std::move(execution)).run(server.grants);
}

}  // namespace redoubt::mcp
