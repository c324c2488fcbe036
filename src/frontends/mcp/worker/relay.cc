#include "frontends/mcp/worker/relay.h"

#include <sys/eventfd.h>

#include "base/units.h"
#include "client/types.h"
#include "frontends/mcp/worker/client_input.h"
#include "frontends/mcp/worker/mediator.h"

namespace redoubt::mcp {
namespace {

// Past the first the client has to wait. Only a server's own flood of requests reaches the second.
constexpr size_t kBacklogToPause = kMaxMessageSize;
constexpr size_t kBacklogToKill = 8 * kMaxMessageSize;

class Relay {
 public:
  Relay(ParentLink& parent, const ServerGrants& grants)
      : parent_(parent),
        gate_(parent),
        screen_(parent),
        mediator_({gate_, screen_, grants,
                   [this](std::string_view message) { parent_.send_to_client(message); },
                   [this](std::string_view message) { send_to_server(message); }}),
        client_(
            loop_, parent,
            {.on_message = [this](Message message) { mediator_.from_client(std::move(message)); },
             .on_refused =
                 [this](const Remains& remains, const std::string& reason) {
                   mediator_.refuse_clients_line(remains, reason);
                 },
             .on_end = [this] { wind_down(); }}),
        input_(loop_, Fd(worker_protocol::kServerInputFd), [this] { client_.lines().resume(); }),
        output_(loop_, worker_protocol::kServerOutputFd, kMaxMessageSize,
                {.on_line = [this](std::string_view line) { take_line(line); },
                 .on_too_long =
                     [this](std::string_view start) {
                       mediator_.refuse_line(remains_of(start), "a message of more than " +
                                                                    format_bytes(kMaxMessageSize));
                     }}) {}

  void run() {
    loop_.watch(worker_protocol::kEventsFd, [this] { take_events(); });
    while (!is_over_) {
      loop_.turn();
      tell_open_requests();
      if (is_winding_down_ && !mediator_.owes_answers()) {
        is_winding_down_ = false;
        loop_.after(client::kTimeoutGraceMs, [this] { is_over_ = true; });
      }
    }
    output_.drain();
    gate_.give_up("the server has ended");
    mediator_.fail_requests("the server has ended");
  }

 private:
  void take_events() {
    eventfd_t count = 0;
    eventfd_read(worker_protocol::kEventsFd, &count);
    const auto events = parent_.call<worker_protocol::Events>(worker_protocol::TakeEvents{});
    is_over_ = is_over_ || !events || events->has_server_ended;
    if (!events) return;
    if (!events->approved_tools.empty()) mediator_.release_tools(events->approved_tools);
    for (const worker_protocol::Answer& answer : events->answers) gate_.take(answer);
  }

  void tell_open_requests() {
    Strings ids = mediator_.open_ids(worker_protocol::OpenRequests::kMaxIds);
    if (ids == told_.ids) return;
    told_.ids = std::move(ids);
    parent_.send(told_);
  }

  void take_line(std::string_view line) {
    using worker_protocol::Log;
    auto message = Message::parse(line);
    if (message) return mediator_.from_server(std::move(*message));
    // Many servers print a greeting.
    if (!trim(line).starts_with('{') && !trim(line).starts_with("[{"))
      return parent_.send(Log{std::string(line.substr(0, Log::kMaxSize))});
    parent_.send(Log{message.error().message, true});
    mediator_.refuse_line(remains_of(line), message.error().message);
  }

  void send_to_server(std::string_view message) {
    if (input_.backlog() > kBacklogToKill) return parent_.send(worker_protocol::KillServer{});
    input_.send(message);
    if (input_.backlog() > kBacklogToPause) client_.lines().pause();
  }

  // The end of its input tells a server to exit.
  void wind_down() {
    gate_.give_up("the client has ended");
    input_.close();
    is_winding_down_ = true;
    loop_.after(worker_protocol::kLastAnswersMs, [this] { is_over_ = true; });
  }

  EventLoop loop_;
  ParentLink& parent_;
  GateProxy gate_;
  ToolScreen screen_;
  Mediator mediator_;
  ClientInput client_;
  LineWriter input_;
  LineReader output_;
  worker_protocol::OpenRequests told_;
  bool is_winding_down_ = false;
  bool is_over_ = false;
};

}  // namespace

void relay_messages(ParentLink& parent, const ServerGrants& grants) {
  Relay(parent, grants).run();
}

}  // namespace redoubt::mcp
