#pragma once

#include "control/update_messages.h"
#include "supervisor/egress/gateway_process.h"
#include "supervisor/egress/publishing.h"
#include "supervisor/running_policy.h"
#include "supervisor/tool_gate.h"

namespace redoubt::supervisor {

// Carries out `redoubt update`, and owns the sandbox's published ports.
class Updater {
 public:
  struct Parts {
    RunningPolicy& policy;
    backend::Backend& backend;
    Recorder& recorder;
    approvals::Approvals& approvals;
    GatewayProcess& gateway;
    ToolGate& tools;
  };
  // `publications` are the ports that the sandbox started with.
  Updater(const Parts& parts, std::vector<Publication> publications);

  // On a failure nothing has changed.
  Result<control_protocol::Updated> update(const control_protocol::Update& request);
  const std::vector<policy::RuleEdit>& edits() const { return parts_.policy.edits(); }

 private:
  Result<std::vector<policy::PublishedPort>> new_ports(const Strings& texts) const;
  Result<std::vector<policy::PublishedPort>> ports_to_withdraw(const Strings& texts) const;

  Parts parts_;
  std::vector<Publication> publications_;
  std::vector<uint16_t>
      gateway_ports_;  // ports on which the gateway has listened inside since the start
};

}  // namespace redoubt::supervisor
