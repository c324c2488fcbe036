#include "supervisor/egress/read_gate.h"

#include "policy/public_hosts.h"
#include "supervisor/egress/request_question.h"

namespace redoubt::supervisor {
namespace {

// Above the number of names that a sandbox's DNS gives out.
constexpr size_t kMostSitesCounted = 65'536;

}  // namespace

Result<gateway_protocol::ReadAnswer::Outcome> ReadGate::charge(
    const gateway_protocol::AskRead& question) {
  using enum gateway_protocol::ReadAnswer::Outcome;
  if (question.policy_changes != parts_.version.changes) return kOutdated;
  const policy::Flow flow =
      TRY(policy::Flow::from(question.flow, parts_.policy, parts_.version.changes));
  if (!flow.request || !policy::decide(parts_.policy, flow).is_read)
    return fail("it has asked for a read that the policy does not allow");
  const policy::HttpRequest& request = *flow.request;
  if (is_host_approved(request, question.flow.over_tls)) return kHostApproved;

  if (!ledger_) ledger_ = TRY(store::ReadLedger::open(parts_.sandbox));
  const policy::ReadChoice choice{
      .url_size = request.host.str().size() + request.target.str().size(),
      .link_rank = question.link_rank};
  const auto bits = ledger_->charge(choice, policy::read_budget_of(parts_.policy));
  if (!bits || !record(request, choice.link_rank != 0, *bits, ledger_->account())) {
    ++counts_.over_budget;
    return kOverBudget;
  }
  ++counts_.requests;
  if (sites_.size() < kMostSitesCounted) sites_.insert(request.host);
  return kCharged;
}

bool ReadGate::is_host_approved(policy::HttpRequest request, bool over_tls) const {
  request.facts.readable = net::Readable::kNo;
  const policy::Decision as_it_is = policy::decide(parts_.policy, request);
  return as_it_is.action == policy::Action::kAsk &&
         parts_.approvals.is_granted(request_question(request, over_tls, as_it_is, {}, {}));
}

bool ReadGate::record(const policy::HttpRequest& request, bool is_link, uint64_t bits,
                      const policy::ReadAccount& account) const {
  JsonObject fields;
  fields.text("host", request.host.str()).number("port", request.port);
  fields.text("path", request.target.path().substr(0, gateway_protocol::kMaxQuotedSize));
  fields.flag("link", is_link).number("bits", static_cast<int64_t>(bits));
  fields.number("spent_bytes", static_cast<int64_t>(account.spent_bytes()));
  fields.number("budget_bytes", static_cast<int64_t>(policy::read_budget_of(parts_.policy)));
  return parts_.recorder.record("net.read", fields);
}

journal::Traffic::Reading ReadGate::summary() const {
  journal::Traffic::Reading reading = counts_;
  reading.sites = sites_.size();
  if (ledger_) reading.spent_bytes = ledger_->account().spent_bytes();
  reading.budget_bytes = policy::read_budget_of(parts_.policy);
  return reading;
}

}  // namespace redoubt::supervisor
