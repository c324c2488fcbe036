#include "frontends/http/api/call.h"

#include "frontends/http/api/admission.h"

namespace redoubt::http {

Result<std::string> ApiCall::read_whole_body(size_t limit) {
  return trip.read_whole_body(limit, [this](uint64_t bytes) { return reserve(bytes); });
}

Result<> ApiCall::keep_alive() {
  constexpr int64_t kTokenCheckMs = 1000;
  if (steady_clock_ms() - token_checked_ms >= kTokenCheckMs) {
    token_checked_ms = steady_clock_ms();
    TRY(authenticate(server, trip.head().headers));
  }
  return trip.keep_alive();
}

}  // namespace redoubt::http
