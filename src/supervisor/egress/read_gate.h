#pragma once

#include "approvals/approvals.h"
#include "journal/traffic/traffic.h"
#include "policy/flow.h"
#include "store/read_ledger.h"
#include "supervisor/recorder.h"

namespace redoubt::supervisor {

// Charges each read of an unlisted host to the budget, and records it. Until then the host's name
// is not looked up, and the gateway gets no connection to it.
class ReadGate {
 public:
  struct Parts {
    const Directory& sandbox;
    const policy::Policy& policy;
    const gateway_protocol::PolicyVersion& version;
    const approvals::Approvals& approvals;
    Recorder& recorder;
  };
  explicit ReadGate(const Parts& parts) : parts_(parts) {}

  // Fails on anything that a sound gateway would not send, and if the ledger cannot be opened.
  Result<gateway_protocol::ReadAnswer::Outcome> charge(const gateway_protocol::AskRead& question);

  journal::Traffic::Reading summary() const;

 private:
  bool is_host_approved(policy::HttpRequest request, bool over_tls) const;
  bool record(const policy::HttpRequest& request, bool is_link, uint64_t bits,
              const policy::ReadAccount& account) const;

  Parts parts_;
  std::optional<store::ReadLedger> ledger_;  // from the first read on
  std::set<net::HostName> sites_;
  journal::Traffic::Reading counts_;
};

}  // namespace redoubt::supervisor
