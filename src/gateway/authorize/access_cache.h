#pragma once

#include "gateway/supervisor_link.h"
#include "policy/flow.h"

namespace redoubt::gateway {

// Keeps the supervisor's grants of routes and secrets for as long as their leases last.
class AccessCache {
 public:
  using Shared = std::shared_ptr<const gateway_protocol::Access>;
  explicit AccessCache(SupervisorLink& supervisor) : supervisor_(supervisor) {}

  // Null where the supervisor has to be asked.
  Shared find(const policy::Flow& flow) const;
  Task<Shared> ask(const policy::Flow& flow);
  void clear();

 private:
  struct Lease {
    Shared access;
    int64_t until_ms = 0;
  };

  SupervisorLink& supervisor_;
  std::map<policy::Endpoint, Lease> leases_;
  uint64_t times_cleared_ = 0;
};

}  // namespace redoubt::gateway
