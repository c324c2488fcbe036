#pragma once

#include "policy/catalogue/known_request.h"
#include "policy/decision.h"

namespace redoubt::policy {

using Rules = std::vector<const NetworkRule*>;

// The rules for this host and port.
Rules rules_covering(const Policy& policy, const net::HostName& host, uint16_t port);
// What the strongest of some rules says. If it asks, an approval for the run covers `grant`.
Decision decision_of(const Rules& rules, RunGrant grant);

// Judges a request by one policy, without its ceiling, and for one method: its own or an override.
class MethodJudge {
 public:
  MethodJudge(const Policy& policy, const HttpRequest& request, std::string method,
              const Strings& readings);

  Decision decide() const;
  std::vector<net::Examination> examinations() const;

 private:
  using Guard = std::optional<Action> NetworkRule::*;
  struct Written {
    std::optional<Action> action;
    std::string origin;
  };

  bool applies_to_refs_of(const NetworkRule& rule) const;
  bool applies_to_operations_of(const NetworkRule& rule) const;
  bool is_method_named() const;
  bool is_vouched_for() const;
  bool checks_model_call() const;
  Written written(Guard guard) const;
  Written written_for_push() const;
  Action provider_fetch() const;

  Decision by_rules() const;
  Decision as_unlisted() const;
  Decision as_irreversible() const;
  Decision as_write_with_secret() const;
  Decision as_push() const;
  Decision as_provider_fetch() const;
  Decision as_new_credentials() const;

  Decision weigh_effect(const Effect& effect, const Written& setting, Remedy flag,
                        ApprovalReason approval_reason) const;
  Decision guarded(ApprovalReason::Kind guard, Action action, const std::string& origin,
                   const std::string& reason) const;
  RequestGrant request_grant() const;
  ApprovalReason narrowest_approval(std::optional<Action> irreversible) const;

  const Policy& policy_;
  const HttpRequest& request_;
  std::string method_;
  const Strings& readings_;
  KnownRequest known_;
  bool is_push_;
  Rules covering_;     // the rules for its host and port,
  Rules restricting_;  // those of them that match some reading of the request,
  Rules applying_;     // and those less the allow rules that do not match every reading
};

}  // namespace redoubt::policy
