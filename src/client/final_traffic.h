#pragma once

#include "client/live_sandbox.h"
#include "journal/traffic/traffic.h"

namespace redoubt::client {

// What the supervisor of a build's step sends to those who have stopped it, before it hangs up.
struct FinalTraffic {
  static constexpr uint8_t kType = 56;
  struct Refusal {
    journal::Traffic::Refusal refusal;
    static void fields(auto& self, auto& visit) {
      visit(self.refusal.reason, self.refusal.remedy, self.refusal.count);
    }
  };
  uint64_t allowed = 0;
  uint64_t refused = 0;
  std::vector<Refusal> refusals;
  static void fields(auto& self, auto& visit) { visit(self.allowed, self.refused, self.refusals); }

  static FinalTraffic from(const journal::Traffic& traffic);
  journal::Traffic traffic() const;
};

// As LiveSandbox::stop. The traffic is empty unless that is a build's step, and was still running.
Result<journal::Traffic> stop_for_traffic(const LiveSandbox& sandbox);

}  // namespace redoubt::client
