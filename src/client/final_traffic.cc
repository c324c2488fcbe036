#include "client/final_traffic.h"

namespace redoubt::client {

FinalTraffic FinalTraffic::from(const journal::Traffic& traffic) {
  FinalTraffic message{.allowed = traffic.allowed, .refused = traffic.refused};
  for (const journal::Traffic::Refusal& refusal : traffic.refusals)
    message.refusals.push_back({refusal});
  return message;
}

journal::Traffic FinalTraffic::traffic() const {
  journal::Traffic traffic{.allowed = allowed, .refused = refused};
  for (const Refusal& one : refusals) traffic.refusals.push_back(one.refusal);
  return traffic;
}

}  // namespace redoubt::client
