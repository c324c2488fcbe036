#include "supervisor/tool_gate.h"

#include "base/crypto.h"
#include "base/units.h"
#include "policy/ceiling.h"
#include "policy/tools.h"

namespace redoubt::supervisor {
namespace {

using control_protocol::Judge;
using control_protocol::Judged;
using Matter = Judge::Matter;

// The most of a call's arguments that a record or a question shows.
constexpr size_t kMostShown = 64 * kKiB;
constexpr size_t kLongestSummary = 300;

approvals::Subject subject_of_tool(const Judge& request) {
  using enum approvals::Subject::Kind;
  return {.kind = request.matter == Matter::kChange    ? kToolChange
                  : request.matter == Matter::kRequest ? kServerRequest
                                                       : kToolCall,
          .server = {.host = request.server},
          .tools = request.names};
}

std::string summary_of(const Judge& request) {
  const std::string names = join(request.names, ", ").substr(0, kLongestSummary);
  if (request.matter == Matter::kChange)
    return concat("the MCP server ", request.server,
                  " has changed what it tells the model: ", names);
  if (request.matter == Matter::kRequest)
    return concat("the MCP server ", request.server, " asks the client for ", names);
  return concat("call the tool ", names, " of the MCP server ", request.server);
}

}  // namespace

policy::Decision ToolGate::decide(const Judge& request) const {
  if (!request.refusal.empty() || request.matter == Matter::kMessage)
    return {.reason = request.refusal};
  if (request.matter == Matter::kChange) {
    const std::string reason = "it differs from what was pinned, and may steer the model";
    return policy::unless_unapprovable(
        policy_, {.action = policy::Action::kAsk,
                  .reason = reason,
                  .approval_reasons = {{policy::ApprovalReason::Kind::kToolChange, reason}}});
  }
  const bool asks = request.matter == Matter::kCall;
  return policy::decide_tool(policy_, request.server, request.names[0],
                             asks ? policy::Action::kAsk : policy::Action::kAllow);
}

ToolGate::Case ToolGate::open_case(const Judge& request) const {
  JsonObject fields;
  fields.text("server", request.server);
  if (request.matter == Matter::kMessage)
    return {"mcp.refused", fields.text("from", request.names[0])};
  if (request.matter == Matter::kChange) {
    return {"mcp.change",
            fields.texts("tools", request.names).text("sha256", sha256_hex(request.details))};
  }
  const bool is_call = request.matter != Matter::kRequest;
  fields.text(is_call ? "tool" : "method", request.names[0]);
  if (request.details.size() <= kMostShown) {
    fields.raw("arguments", JsonValue::parse(request.details).value_or(JsonValue()).str());
  } else {
    // Redacted first, or the cut could leave most of a secret.
    fields.text("arguments", vault_.redact(request.details).substr(0, kMostShown));
    fields.flag("arguments_truncated", true).text("sha256", sha256_hex(request.details));
  }
  return {is_call ? "mcp.call" : "mcp.request", fields};
}

approvals::Question ToolGate::question_for(const Judge& request, const Case& open) const {
  approvals::Question question{
      .subject = subject_of_tool(request),
      .summary = summary_of(request),
      .preview = vault_.redact(request.details),
      .preview_title = request.matter == Matter::kChange ? "changes" : "arguments",
      .request = open.fields};
  if (request.matter != Matter::kChange && question.preview.size() > kMostShown) {
    question.preview_title += concat(", the first ", format_bytes(kMostShown), " of ",
                                     format_bytes(question.preview.size()));
    question.preview.resize(kMostShown);
  }
  return question;
}

Judged ToolGate::close_case(Case closed, bool allows, const std::string& approval) {
  closed.fields.text("verdict", allows ? "allow" : "deny").text("reason", closed.reason);
  if (!approval.empty()) closed.fields.text("approval", approval);
  if (!recorder_.record(closed.type, closed.fields))
    return {.reason = "the journal cannot be written"};
  return {allows ? Judged::Verdict::kAllow : Judged::Verdict::kDeny, closed.reason};
}

bool ToolGate::settle_or_ask(const Judge& request, ipc::Channel& client) {
  policy::Decision decision = decide(request);
  Case open = open_case(request);
  open.reason = decision.reason;
  if (decision.action != policy::Action::kAsk) {
    ignore_failure(
        client.send(close_case(std::move(open), decision.action == policy::Action::kAllow, "")));
    return false;
  }

  approvals::Question question = question_for(request, open);
  question.approval_reasons = decision.approval_reasons;
  waiting_[&client] = {std::move(open), request, std::move(decision.approval_reasons)};
  const auto ticket =
      approvals_.ask(std::move(question), [this, &client](const approvals::ApprovalResult& result) {
        Case closed = std::move(waiting_.extract(&client).mapped().open);
        closed.reason += "; " + (result.reason.empty() ? "there is nobody to ask" : result.reason);
        ignore_failure(
            client.send(close_case(std::move(closed), result.is_approved, result.approval)));
      });
  if (ticket != 0) waiting_.at(&client).ticket = ticket;
  return ticket != 0;
}

Result<> ToolGate::judge(const Judge& request, ipc::Channel& client) {
  if (request.names.empty() || request.matter > Matter::kMessage)
    return fail("received a malformed question about a tool");
  if (!settle_or_ask(request, client)) return {};
  return client.send(
      Judged{Judged::Verdict::kWait, "waiting for your approval: " + summary_of(request)});
}

void ToolGate::follow_policy() {
  // Newest first: withdrawing a question would otherwise put the next waiter to the user.
  std::map<approvals::Approvals::Ticket, ipc::Channel*, std::greater<>> outdated;
  for (const auto& [client, waiting] : waiting_) {
    const policy::Decision now = decide(waiting.request);
    if (now.action != policy::Action::kAsk || now.approval_reasons != waiting.approval_reasons)
      outdated[waiting.ticket] = client;
  }
  std::vector<std::pair<Judge, ipc::Channel*>> withdrawn;
  for (const auto& [ticket, client] : outdated) {
    auto found = waiting_.extract(client);
    if (!found) continue;
    approvals_.withdraw(ticket);
    withdrawn.emplace(withdrawn.begin(), std::move(found.mapped().request), client);
  }
  for (const auto& [request, client] : withdrawn) settle_or_ask(request, *client);
}

void ToolGate::release(ipc::Channel& client) {
  auto found = waiting_.extract(&client);
  if (!found) return;
  approvals_.withdraw(found.mapped().ticket);
  Case& open = found.mapped().open;
  open.reason += "; it was withdrawn before anybody answered";
  close_case(std::move(open), false, "");
}

}  // namespace redoubt::supervisor
