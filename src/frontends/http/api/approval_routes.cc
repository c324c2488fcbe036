// The routes of the questions that wait for an answer.
#include "frontends/http/api/call.h"

namespace redoubt::http {
namespace {

std::string questions_json(const std::vector<approvals::OpenQuestion>& questions) {
  Strings all;
  for (const approvals::OpenQuestion& question : questions) all.push_back(question.json().str());
  return json_array(all);
}

Result<> serve_approvals(ApiCall& call) {
  const client::QuestionListing listing = TRY(call.server.fleet.questions(call.caller));
  JsonObject json;
  json.raw("approvals", questions_json(listing.questions));
  if (!listing.suspended.empty()) json.raw("suspended", questions_json(listing.suspended));
  return call.trip.reply_json(200, json.str());
}

Result<> serve_answer(ApiCall& call) {
  const std::string& scope = call.body["scope"].text();
  approvals::Answer answer{.by = "api", .reason = call.body["reason"].text()};
  if (call.body["verdict"].text() == "allow") {
    answer.scope = scope.empty() ? policy::Scope::kOnce : TRY(policy::parse_scope(scope));
    answer.is_read_only = call.body["read_only"].flag();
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
