#pragma once

#include "gateway/buffered_body.h"
#include "gateway/spend/call_estimate.h"

namespace redoubt::gateway {

// One request's claim on the run's tokens. It is empty unless the run has a cap and the request is
// a call to a model. What has not been settled when it is destroyed was never sent, and is free.
class TokenReservation {
 public:
  explicit TokenReservation(GatewayParts& parts) : parts_(parts) {}
  TokenReservation(const TokenReservation&) = delete;
  TokenReservation& operator=(const TokenReservation&) = delete;
  ~TokenReservation() { settle(0); }

  // Reads a call's body, and waits while other calls have reserved what is left. Past the cap the
  // error is kDenied, and its fix is the remedy. Only for a run with a cap.
  Task<Result<>> reserve(const gateway_protocol::FlowDescription& flow,
                         const net::MessageHead& head, BufferedBody& body,
                         const HttpStream& client);

  const std::optional<CallEstimate>& estimate() const { return estimate_; }
  // Counts nothing for a request that reserved nothing, whatever its reply claims.
  void settle(uint64_t used);

 private:
  Task<Result<>> await_room(uint64_t tokens, const HttpStream& client);

  GatewayParts& parts_;
  std::optional<CallEstimate> estimate_;
  uint64_t reserved_ = 0;
};

}  // namespace redoubt::gateway
