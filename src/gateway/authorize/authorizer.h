#pragma once

#include "gateway/authorize/access_cache.h"
#include "gateway/authorize/spool_writer.h"
#include "gateway/authorize/verdict.h"
#include "gateway/web/known_links.h"
#include "policy/upload_ledger.h"

namespace redoubt::gateway {

// Gives every verdict on the sandbox's traffic, and has recorded it by the time that it returns.
class Authorizer {
 public:
  // An allowed flow, until `close`.
  struct OpenFlow {
    policy::Flow flow;
    std::vector<const policy::NetworkRule*> caps;  // in the current policy
    std::string approval;
    gateway_protocol::FlowEnded outcome;
    bool is_revoked = false;
  };
  using Probe = SupervisorLink::Probe;

  Authorizer(Scheduler& scheduler, SupervisorLink& supervisor, SpoolWriter& spool,
             policy::Policy policy)
      : scheduler_(scheduler),
        supervisor_(supervisor),
        spool_(spool),
        policy_(std::make_shared<const policy::Policy>(std::move(policy))),
        accesses_(supervisor) {}

  const policy::Policy& policy() const { return *policy_; }

  // The name is not looked up, so this only records what was wanted.
  void note_name(const net::HostName& host);
  // A new connection is described as a tunnel. In a flood, a refusal takes longer.
  Task<Verdict> judge(const gateway_protocol::FlowDescription& description, const Probe& has_gone);
  bool allows_foreign_credentials(const net::HostName& host) const;

  // For what the gateway cannot make sense of,
  Task<> refuse(gateway_protocol::FlowJudged refused);
  // and for what it has no room for. That is recorded at most once a second.
  void note_overload(gateway_protocol::FlowJudged refused);

  KnownLinks& known_links() { return known_links_; }

  OpenFlow& open_flow(uint64_t id) { return open_.at(id); }
  // Before bytes are sent that the verdict did not cover. Fails with kDenied past a max_upload.
  Result<> charge(OpenFlow& open, uint64_t bytes);
  // Before a piece of a body is sent that has shown more method overrides or signs. Fails with
  // kDenied unless the rules allow those, since it is too late to ask.
  Result<> judge_again(OpenFlow& open, const net::RequestFacts& found);
  void close(uint64_t id);
  void close_all();

  // Gives the hosts of the flows that have to end, one for each flow.
  Result<Strings> replace_policy(const gateway_protocol::ReplacePolicy& order);

 private:
  Task<Verdict> pay_for_read(const gateway_protocol::FlowDescription& description,
                             policy::Flow& flow, policy::Decision& decision, const Probe& has_gone);
  Task<Verdict> get_approval(const gateway_protocol::FlowDescription& description,
                             policy::Flow& flow, policy::Decision& decision, const Probe& has_gone);
  Task<Verdict> admit(policy::Flow& flow, policy::Decision& decision, uint64_t size,
                      const gateway_protocol::Approval& approval);
  Verdict open(policy::Flow& flow, policy::Decision& decision,
               const gateway_protocol::Approval& approval, AccessCache::Shared access);
  Verdict deny(const policy::Flow& flow, const policy::Decision& decision,
               const std::string& approval);
  void record_refusal(gateway_protocol::FlowJudged refused);
  // How long a flood of refusals, or of very long requests, has to wait.
  int64_t delay_for(bool is_refused, size_t record_size);

  Scheduler& scheduler_;
  SupervisorLink& supervisor_;
  SpoolWriter& spool_;
  std::shared_ptr<const policy::Policy>
      policy_;  // a decision points into it, and may outlast a change
  gateway_protocol::PolicyVersion version_;
  AccessCache accesses_;
  policy::UploadLedger uploads_;
  KnownLinks known_links_;
  std::map<uint64_t, OpenFlow> open_;
  uint64_t last_id_ = 0;
  int64_t refusals_paid_until_ms_ = INT64_MIN;
  int64_t next_overload_ms_ = 0;
};

}  // namespace redoubt::gateway
