#include "supervisor/egress/request_question.h"

#include "base/units.h"
#include "policy/catalogue/catalogue.h"
#include "policy/push.h"
#include "policy/rule_text.h"

namespace redoubt::supervisor {
namespace {

constexpr size_t kLongestTarget = 300;

std::string request_line(const policy::HttpRequest& request, bool over_tls) {
  const Strings& overrides = request.facts.method_overrides;
  const std::string target = request.target.str();
  return concat(request.method,
                overrides.empty() ? "" : concat(" (or ", join(overrides, ", "), ")"),
                over_tls ? " " : " http://", policy::host_and_port(policy::server_of(request)),
                target.substr(0, kLongestTarget), target.size() > kLongestTarget ? "..." : "",
                request.facts.is_websocket ? ", as a WebSocket" : "");
}

std::string summarize(const policy::HttpRequest& request, bool over_tls,
                      const policy::Decision& decision) {
  const std::string line = request_line(request, over_tls);
  Strings tools;
  for (const net::ToolCall& call : request.facts.tool_calls)
    tools.push_back(call.name.empty() ? "a tool whose name cannot be read" : call.name);
  const bool is_told_by_line = !decision.effect ||
                               decision.effect.kind == policy::Effect::Kind::kDelete ||
                               (decision.effect.kind == policy::Effect::Kind::kUnvetted &&
                                policy::named_operations(request, request.method) == Strings());
  std::string effect = is_told_by_line ? line : concat(decision.effect.what, ": ", line);
  if (tools.empty()) return effect;
  // The sandbox chooses the names, and they must not push what is irreversible out of sight.
  return !decision.effect ? concat("call ", join(tools, ", "), ", by ", effect)
                          : concat(effect, ", which calls ", join(tools, ", "));
}

approvals::Subject subject_of(const policy::HttpRequest& request, bool over_tls,
                              const policy::Decision& decision) {
  approvals::Subject subject{.kind = approvals::Subject::Kind::kRequest,
                             .server = policy::server_of(request),
                             .over_tls = over_tls,
                             .is_websocket = request.facts.is_websocket,
                             .methods = request.facts.method_overrides,
                             .target = request.target.str(),
                             .operation = decision.effect.what};
  subject.methods.insert(subject.methods.begin(), request.method);
  for (const net::ToolCall& call : request.facts.tool_calls) subject.tools.push_back(call.name);
  return subject;
}

std::string title_of(const net::BodyPreview& body) {
  const std::string size = format_bytes(body.size);
  if (body.sha256.empty())
    return concat("the start of its body, of which more than ", size, " is to come");
  return concat(body.start.size() == net::kMaxPreviewSize ? "the start of its body" : "its body",
                " (", size, ")");
}

JsonObject request_json(const policy::HttpRequest& request, const net::BodyPreview& body) {
  JsonObject json;
  const std::string target = request.target.str();
  json.text("method", request.method).text("host", request.host.str()).number("port", request.port);
  json.text("path", request.target.path()).text("query", cut(target, '?').after);
  if (!body.sha256.empty())
    json.number("body_size", static_cast<int64_t>(body.size)).text("body_sha256", body.sha256);
  Strings updates;
  for (const net::PushedRef& update : request.facts.push.updates) {
    updates.push_back(JsonObject()
                          .text("name", update.name)
                          .text("from", update.from)
                          .text("to", update.to)
                          .str());
  }
  if (!updates.empty()) json.raw("refs", json_array(updates));
  return json;
}

}  // namespace

approvals::Question request_question(const policy::HttpRequest& request, bool over_tls,
                                     const policy::Decision& decision, const Strings& secrets,
                                     const net::BodyPreview& body) {
  approvals::Question question{.subject = subject_of(request, over_tls, decision),
                               .summary = summarize(request, over_tls, decision),
                               .approval_reasons = decision.approval_reasons,
                               .credentials = secrets,
                               .preview = approvals::preview_text(body.start),
                               .request = request_json(request, body)};
  if (body.size > 0 || body.sha256.empty()) question.preview_title = title_of(body);

  // It is shown as a push only if a server can take it for nothing else.
  if (decision.effect.kind == policy::Effect::Kind::kPush &&
      request.facts.method_overrides.empty() && request.facts.tool_calls.empty()) {
    question.subject = {.kind = approvals::Subject::Kind::kPush,
                        .server = policy::server_of(request),
                        .target = policy::repository_path(request)};
    question.summary = policy::describe_push(request);
    if (request.facts.push.is_understood) {
      question.preview = join(policy::describe_updates(request.facts.push), "\n");
      question.preview_title = concat("its commands (", body.sha256.empty() ? "over " : "",
                                      format_bytes(body.size), " with its commits)");
    }
  } else if (const std::string target = request.target.str(); target.size() > kLongestTarget) {
    question.preview = concat(target, "\n", question.preview);
    question.preview_title = concat(
        "its whole path", question.preview_title.empty() ? "" : ", and ", question.preview_title);
  }
  return question;
}

approvals::Question tunnel_question(const policy::Endpoint& destination,
                                    const policy::Decision& decision) {
  approvals::Question question{
      .subject = {.kind = approvals::Subject::Kind::kTunnel, .server = destination},
      .summary = concat("open a tunnel to ", destination.str(), ", which is not read"),
      .approval_reasons = decision.approval_reasons};
  question.request.text("host", destination.host).number("port", destination.port);
  return question;
}

}  // namespace redoubt::supervisor
