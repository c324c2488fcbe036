#include "gateway/spend/token_reservation.h"

#include "base/clock.h"
#include "gateway/examine/examine.h"
#include "gateway/examine/tool_calls.h"

namespace redoubt::gateway {
namespace {

// So that a prompt which a provider or a proxy adds unseen is covered too.
constexpr uint64_t kLeastReservedTokens = 32'000;
// The room may be made by a fork's gateway, which has no way to wake this one.
constexpr int64_t kLedgerPollMs = 50;
constexpr int64_t kLongestWaitForTokensMs = 600'000;

// Without figures: some clients retry an error that has "500" or "429" anywhere in its text.
Failure over_token_cap(std::string_view state) {
  return fail(ErrorKind::kDenied, concat("this run's allowance of model tokens is ", state),
              "a higher --tokens, in a new run");
}

std::optional<policy::ModelRoute> route_of_flow(const policy::Policy& policy,
                                                const gateway_protocol::FlowDescription& flow) {
  const auto host = net::HostName::parse(flow.host);
  const auto target = net::RequestTarget::parse(flow.target);
  if (!host || !target) return std::nullopt;
  return policy::model_route(policy, {.method = flow.method,
                                      .host = *host,
                                      .port = flow.port,
                                      .target = *target,
                                      .facts = flow.facts});
}

std::optional<CallEstimate> estimate_encoded(const policy::ModelRoute& route,
                                             const net::MessageHead& head, std::string_view body) {
  const Result<std::optional<std::string>> decoded = decode_whole(head, body);
  if (!decoded) return kUnreadableCall;
  return estimate_call(route, head, *decoded ? std::string_view(**decoded) : body);
}

}  // namespace

Task<Result<>> TokenReservation::reserve(const gateway_protocol::FlowDescription& flow,
                                         const net::MessageHead& head, BufferedBody& body,
                                         const HttpStream& client) {
  const auto route = route_of_flow(parts_.authorizer.policy(), flow);
  if (!route) co_return Result<>();
  Result<> buffered = co_await body.buffer_at_least(kJsonSniffSize);
  if (!buffered || (!route->is_certain && !may_name_model(head, body.bytes()))) co_return buffered;
  buffered = co_await body.buffer_all();
  CO_CHECK(buffered);
  estimate_ = estimate_encoded(*route, head, body.bytes());
  if (!estimate_) co_return Result<>();
  const uint64_t tokens = std::max(estimate_->input + estimate_->output, kLeastReservedTokens);
  co_return co_await await_room(tokens, client);
}

Task<Result<>> TokenReservation::await_room(uint64_t tokens, const HttpStream& client) {
  using enum TokenLedger::Admission;
  const int64_t deadline_ms = steady_clock_ms() + kLongestWaitForTokensMs;
  TokenLedger::Admission admission = parts_.tokens->reserve(tokens);
  while (admission == kBusy && steady_clock_ms() < deadline_ms) {
    co_await parts_.scheduler.sleep(kLedgerPollMs);
    if (client.has_hung_up())
      co_return fail(ErrorKind::kMalformed, "the client left while its call waited for tokens");
    admission = parts_.tokens->reserve(tokens);
  }
  if (admission != kReserved)
    co_return over_token_cap(admission == kSpent ? "used up" : "reserved for calls under way");
  reserved_ = tokens;
  co_return Result<>();
}

void TokenReservation::settle(uint64_t used) {
  if (reserved_ > 0) parts_.tokens->settle(std::exchange(reserved_, 0), used);
}

}  // namespace redoubt::gateway
