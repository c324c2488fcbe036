#include "frontends/mcp/worker/main.h"

#include "confine/worker.h"
#include "frontends/mcp/rpc/tool_call.h"
#include "frontends/mcp/worker/client_input.h"
#include "frontends/mcp/worker/relay.h"

namespace redoubt::mcp {
namespace {

// Room for a few copies of the largest tree, which takes about 100 MiB, and for the backlogs.
constexpr uint64_t kWorkerMemory = 1024 * kMiB;

void pass_on(const Message& message, ParentLink& parent) {
  const JsonValue& parameters = message.parameters();
  if (message.method == "notifications/cancelled" && parameters["requestId"].is_scalar())
    parent.send(worker_protocol::Cancelled{wire_text(parameters["requestId"]).substr(0, kMiB)});
  if (message.kind != Message::Kind::kRequest) return;
  parent.send(worker_protocol::Request{.id = message.id,
                                       .method = message.method,
                                       .is_stateless = message.is_stateless(),
                                       .stateless_version = parameters["_meta"][kVersionKey].text(),
                                       .handshake_version = parameters["protocolVersion"].text(),
                                       .tool = parameters["name"].text(),
                                       .arguments = list_arguments(parameters["arguments"])});
}

// The worker's job in `mcp serve`.
void read_requests(ParentLink& parent) {
  EventLoop loop;
  bool has_ended = false;
  ClientInput input(loop, parent,
                    {.on_message = [&](const Message& message) { pass_on(message, parent); },
                     .on_refused =
                         [&](const Remains&, const std::string& reason) {
                           parent.send(worker_protocol::Refused{reason});
                         },
                     .on_end = [&] { has_ended = true; }});
  while (!has_ended) loop.turn();
}

Result<> work(const worker_protocol::Start& start, ParentLink& parent) {
  const ServerGrants grants = TRY(ServerGrants::parse(start.grants));
  TRY(confine::confine_worker(
      {.filter = confine::SyscallFilter::kStreams, .memory_bytes = kWorkerMemory}));
  start.wraps_server ? relay_messages(parent, grants) : read_requests(parent);
  return {};
}

}  // namespace

int run_worker() {
  ipc::Channel channel = confine::begin_worker("redoubt-mcp");
  const auto start = channel.receive<worker_protocol::Start>();
  if (!start) return 1;
  ParentLink parent(std::move(channel));
  const Result<> worked = work(*start, parent);
  worked ? parent.send(worker_protocol::Done{}) : parent.send(ipc::Failed::from(worked.error()));
  return worked ? 0 : 1;
}

}  // namespace redoubt::mcp
