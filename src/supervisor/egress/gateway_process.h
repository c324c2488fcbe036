#pragma once

#include <memory>

#include "backend/backend.h"
#include "ipc/channel.h"
#include "journal/traffic/spool.h"
#include "journal/traffic/traffic_log.h"
#include "supervisor/egress/access_broker.h"
#include "supervisor/egress/flow_approvals.h"
#include "supervisor/egress/read_gate.h"
#include "supervisor/egress/settings.h"
#include "supervisor/egress/stray_log.h"
#include "supervisor/recorder.h"

namespace redoubt::supervisor {

// Starts a sandbox's gateway when the sandbox first touches the network, answers it, and moves its
// records to the journal. If the gateway fails, the sandbox goes on with no network.
class GatewayProcess {
 public:
  struct Parts {
    EventLoop& loop;
    backend::Backend& backend;
    const Directory& state;
    const Directory& sandbox;
    const std::string& journal_id;
    const policy::Policy& policy;
    secrets::Vault& vault;
    Recorder& recorder;
    approvals::Approvals& approvals;
    const EgressSettings& settings;
  };

  explicit GatewayProcess(const Parts& parts);
  GatewayProcess(const GatewayProcess&) = delete;
  GatewayProcess& operator=(const GatewayProcess&) = delete;
  ~GatewayProcess() { stop(); }

  // To be called as soon as the policy has changed. Waits until the gateway has closed what is no
  // longer allowed, or has been killed for not doing so. Returns how many requests and tunnels that
  // was.
  size_t follow_policy(bool narrows);

  // Once the sandbox has ended: records how its last requests did.
  journal::Traffic finish();

 private:
  std::vector<int> sockets() const;
  Result<> start();
  Result<> configure(size_t listeners);
  Result<> receive();
  Result<> handle(const ipc::Frame& frame);
  Result<> answer_read(const gateway_protocol::AskRead& question);
  Result<> await_new_policy();
  // Fails only where the descriptors cannot be passed. Any other failure goes to health_.
  Result<> send(std::string_view frame, const std::vector<int>& descriptors = {});
  void read_spool();
  void record_denial(const gateway_protocol::FlowJudged& denial);
  void give_up(const Error& error);
  void stop();

  Parts parts_;
  journal::TrafficLog log_;
  StrayLog strays_;
  gateway_protocol::PolicyVersion version_;
  ReadGate reads_{{parts_.sandbox, parts_.policy, version_, parts_.approvals, parts_.recorder}};
  std::optional<journal::Spool> spool_;
  std::unique_ptr<AccessBroker> broker_;
  std::unique_ptr<FlowApprovals> questions_;
  ipc::Channel channel_;
  Fd process_;
  // The first failure. It is acted on at the next read, where the members above can safely be
  // destroyed.
  Result<> health_;
  int64_t blocking_paid_until_ms_ = 0;
  std::optional<uint64_t> flows_ended_;  // by the latest policy, once the gateway has said
};

}  // namespace redoubt::supervisor
