#include "gateway/authorize/access_cache.h"

#include "base/clock.h"

namespace redoubt::gateway {

AccessCache::Shared AccessCache::find(const policy::Flow& flow) const {
  const auto found = leases_.find(flow.destination());
  const bool is_valid = found != leases_.end() && steady_clock_ms() < found->second.until_ms;
  return is_valid ? found->second.access : nullptr;
}

Task<AccessCache::Shared> AccessCache::ask(const policy::Flow& flow) {
  const gateway_protocol::AskAccess question{
      .host = flow.host.str(),
      .port = flow.port,
      .secrets = flow.request ? flow.request->secrets : Strings()};
  const int64_t asked_ms = steady_clock_ms();
  const uint64_t times_cleared = times_cleared_;
  gateway_protocol::Access reply = co_await supervisor_.ask_access(question);
  const auto access = std::make_shared<const gateway_protocol::Access>(std::move(reply));
  std::erase_if(leases_, [&](const auto& entry) { return entry.second.until_ms <= asked_ms; });
  if (access->lease_ms > 0 && times_cleared == times_cleared_)
    leases_[flow.destination()] = {access, asked_ms + static_cast<int64_t>(access->lease_ms)};
  co_return access;
}

void AccessCache::clear() {
  leases_.clear();
  ++times_cleared_;
}

}  // namespace redoubt::gateway
