// The routes of the questions that wait for an answer.
#include "frontends/http/api/call.h"

namespace redoubt::http {
namespace {

Result<> serve_approvals(ApiCall& call) {
  Strings all;
  for (const approvals::OpenQuestion& question : TRY(call.server.fleet.questions(call.caller)))
    all.push_back(question.json().str());
  return call.trip.reply_json(200, JsonObject().raw("approvals", json_array(all)).str());
}

Result<> serve_answer(ApiCall& call) {
  const std::string& scope = call.body["scope"].text();
  approvals::Answer answer{.by = "api", .reason = call.body["reason"].text()};
  if (call.body["verdict"].text() == "allow") {
    answer.scope = scope.empty() ? policy::Scope::kOnce : TRY(policy::parse_scope(scope));
  } else if (!scope.empty() && scope != "once") {
    return fail_input("a denial is for one action alone", "leave scope out");
  }
  const approvals::OpenQuestion question =
      TRY(or_kind(call.server.sandboxes.answer(call.item, answer), ErrorKind::kConflict));
  return call.trip.reply_json(200, question.json().str());
}

}  // namespace

ApiHandlers approval_handlers() {
  return {{"listApprovals", serve_approvals}, {"answerApproval", serve_answer}};
}

}  // namespace redoubt::http
