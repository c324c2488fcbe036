#pragma once

#include <map>

#include "approvals/approvals.h"
#include "control/tool_messages.h"
#include "ipc/channel.h"
#include "supervisor/recorder.h"

namespace redoubt::supervisor {

// Judges and records what an MCP front end is about to let through, and asks a person where the
// policy says so.
class ToolGate {
 public:
  ToolGate(const policy::Policy& policy, const secrets::Vault& vault, Recorder& recorder,
           approvals::Approvals& approvals)
      : policy_(policy), vault_(vault), recorder_(recorder), approvals_(approvals) {}

  // The client must last until `release`.
  Result<> judge(const control_protocol::Judge& request, ipc::Channel& client);
  // The client has gone, and withdraws what it was waiting for.
  void release(ipc::Channel& client);
  // To be called when the policy has changed. Judges again what waits.
  void follow_policy();

 private:
  struct Case {
    std::string_view type;  // of its record
    JsonObject fields;
    std::string reason;
  };
  struct Waiting {
    Case open;
    control_protocol::Judge request;
    std::vector<policy::ApprovalReason> approval_reasons;
    approvals::Approvals::Ticket ticket = 0;
  };

  // True where it now waits for a person. Otherwise the client has been sent its verdict.
  bool settle_or_ask(const control_protocol::Judge& request, ipc::Channel& client);
  policy::Decision decide(const control_protocol::Judge& request) const;
  Case open_case(const control_protocol::Judge& request) const;
  approvals::Question question_for(const control_protocol::Judge& request, const Case& open) const;
  control_protocol::Judged close_case(Case closed, bool allows, const std::string& approval);

  const policy::Policy& policy_;
  const secrets::Vault& vault_;
  Recorder& recorder_;
  approvals::Approvals& approvals_;
  std::map<ipc::Channel*, Waiting> waiting_;
};

}  // namespace redoubt::supervisor
