#include "gateway/flow_meter.h"

namespace redoubt::gateway {

Result<> FlowMeter::check_not_revoked() const {
  if (!open_.is_revoked) return {};
  return Failure(
      Error{.message = "the user has revoked what allowed this", .kind = ErrorKind::kDenied});
}

Task<Result<std::string_view>> FlowMeter::Outward::pass(std::string_view bytes) {
  Result<> charged = meter_.charge(bytes.size());
  CO_CHECK(charged);
  meter_.tally().bytes_sent += bytes.size();
  co_return bytes;
}

Task<Result<std::string_view>> FlowMeter::Inward::pass(std::string_view bytes) {
  meter_.tally().bytes_received += bytes.size();
  if (!filter_) co_return bytes;
  filtered_ = filter_(bytes);
  if (!filtered_) meter_.tally().error = filtered_.error().message;
  CO_CHECK(filtered_);
  co_return std::string_view(*filtered_);
}

}  // namespace redoubt::gateway
