#pragma once

#include "base/clock.h"
#include "client/running_commands.h"
#include "frontends/http/api/token_quotas.h"
#include "frontends/http/fleet.h"
#include "frontends/http/http/fault.h"
#include "frontends/http/http/round_trip.h"
#include "frontends/http/journal_index.h"
#include "frontends/http/metrics.h"
#include "frontends/http/sessions.h"

namespace redoubt::http {

// While a reply of JSON is put together, it is in memory up to so many times.
constexpr uint64_t kCopiesOfReply = 4;

// What the threads of one server share.
struct ServerParts {
  const client::Sandboxes& sandboxes;
  const ServerSettings& settings;
  const TokenStore& tokens;
  const Sessions& sessions;
  const store::Host& host = sandboxes.host();
  const store::State& state = sandboxes.state();
  Fleet fleet{sandboxes, settings};
  JournalIndex journals{state.directory()};
  client::RunningCommands commands;
  ServerMetrics metrics;
  std::function<size_t()> count_connections;
};

// A request that its token may make, and whose query and JSON fit openapi.json.
struct ApiCall {
  ServerParts& server;
  RoundTrip& trip;
  ApiCaller caller;
  std::optional<RequestShare> share;  // where there is a caller
  int64_t token_checked_ms = steady_clock_ms();
  client::SandboxInfo sandbox;  // where the path names one
  std::string item;             // the last name in the path: of a command, a question or an apply
  JsonValue query;
  JsonValue body;

  int64_t number(std::string_view parameter, int64_t usual) const {
    return query[parameter].type() == JsonValue::Type::kNull ? usual : query[parameter].number();
  }
  // Counts memory against the token's, until the reply has been sent.
  Result<> reserve(uint64_t bytes) { return share->take_memory(bytes); }
  Result<std::string> read_whole_body(size_t limit);
  // For a stream, to be called often. It fails once the token has been revoked.
  Result<> keep_alive();
  bool may_apply() const { return caller.is_approver() || server.settings.lets_apply; }
};

// Each replies, or gives the error to reply with. They are named by their operationId.
using ApiHandlers = std::map<std::string, Result<> (*)(ApiCall&)>;
ApiHandlers server_handlers();
ApiHandlers sandbox_handlers();
ApiHandlers command_handlers();
ApiHandlers file_handlers();
ApiHandlers change_handlers();
ApiHandlers event_handlers();
ApiHandlers approval_handlers();

}  // namespace redoubt::http
