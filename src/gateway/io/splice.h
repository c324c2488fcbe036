#pragma once

#include "gateway/io/connection.h"

namespace redoubt::gateway {

// What stands in the way of the bytes that go in one direction.
class Passage {
 public:
  Passage() = default;
  Passage(const Passage&) = delete;
  Passage& operator=(const Passage&) = delete;
  virtual ~Passage() = default;

  // What to send on for these bytes, valid until the next call. A failure ends the connection.
  virtual Task<Result<std::string_view>> pass(std::string_view bytes) { co_return bytes; }
};

// Relays both ways until each side has finished, passing on a half-close.
Task<> splice(Scheduler& scheduler, Connection& client, Connection& server, Passage& outward,
              Passage& inward);

}  // namespace redoubt::gateway
