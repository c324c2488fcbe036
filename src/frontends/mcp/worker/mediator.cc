#include "frontends/mcp/worker/mediator.h"

#include <algorithm>

namespace redoubt::mcp {
namespace {

using Kind = Message::Kind;
using Matter = Judge::Matter;

constexpr std::string_view kCancelled = "notifications/cancelled";
constexpr std::string_view kListen = "subscriptions/listen";
constexpr const char* kWithheld =
    "the tool is new or has changed since the server's tools were pinned, and the user has not "
    "approved that";
constexpr size_t kMaxServersRequests = 256;
constexpr size_t kMaxEmbeddedRequests = 32;

// The keys of questions at the gate: each side has its own ids.
std::string clients(const std::string& id) {
  return "client " + id;
}
std::string servers(const std::string& id) {
  return "server " + id;
}

// A server that ignores case would act on these.
bool imitates_judged_method(const Message& message) {
  const std::string method = lower_case(message.method);
  return (method == "tools/call" || method == "tools/list") &&
         (method != message.method || message.kind != Kind::kRequest);
}

// From the revision 2026-07-28 on, a server's requests come within its results. Before that, an
// error could send the user to a URL.
std::vector<JsonValue> requests_within(const JsonValue& message) {
  std::vector<JsonValue> requests;
  for (const JsonValue* body : {&message["result"], &message["params"]}) {
    const std::vector<JsonValue>& items = (*body)["inputRequests"].items();
    requests.insert(requests.end(), items.begin(), items.end());
  }
  const JsonValue& error = message["error"];
  if (std::strtod(error["code"].scalar().c_str(), nullptr) ==
      static_cast<int>(ErrorCode::kUrlElicitation)) {
    JsonValue& request = requests.emplace_back();
    request.set_text("method", "elicitation/create");
    request.set("params", error["data"]);
  }
  return requests;
}

}  // namespace

void Mediator::from_client(Message message) {
  const std::string& id = message.id;
  if (message.kind == Kind::kResponse) {
    if (servers_requests_.erase(id) > 0) parts_.to_server(wire_text(message.json));
    return;
  }
  const bool is_reused = clients_requests_.contains(id) || parts_.gate.is_waiting(clients(id));
  if (is_reused || imitates_judged_method(message)) {
    const std::string reason =
        is_reused ? "a request whose id is in use" : "a malformed " + message.method;
    refuse("client", reason);
    if (!id.empty()) {
      parts_.to_client(
          error_message(id, ErrorCode::kInvalidRequest, "redoubt refused this: it is " + reason));
    }
    return;
  }
  parts_.grants.narrow(message);
  if (message.method == "tools/call") return judge_call(std::move(message));
  if (message.kind == Kind::kRequest) return forward_request(message);
  if (message.method == kCancelled) {
    const std::string cancelled = wire_text(message.parameters()["requestId"]);
    if (parts_.gate.withdraw(clients(cancelled))) return;
    clients_requests_.erase(cancelled);
  }
  parts_.to_server(wire_text(message.json));
}

void Mediator::judge_call(Message call) {
  auto question = call_question(call.parameters()["name"].text(), call.parameters()["arguments"],
                                Matter::kCall);
  if (!question) {
    refuse("client", question.error().message);
    return parts_.to_client(
        error_message(call.id, ErrorCode::kInvalidParameters, question.error().message));
  }
  if (parts_.screen.is_withheld(question->names[0])) question->refusal = kWithheld;
  const std::string key = clients(call.id);
  parts_.gate.ask(key, std::move(*question), [this, call = std::move(call)](const Judged& judged) {
    if (!judged.allows())
      return parts_.to_client(denied_call(call.id, call.is_stateless(), judged.reason));
    // The tool may have changed while a person was asked. Judged again, the call is refused.
    parts_.screen.is_withheld(call.parameters()["name"].text()) ? judge_call(call)
                                                                : forward_request(call);
  });
}

void Mediator::forward_request(const Message& request) {
  const JsonValue& parameters = request.parameters();
  clients_requests_[request.id] = {
      .method = request.method,
      .is_stateless = request.is_stateless(),
      .is_first_page = parameters["cursor"].text().empty(),
      .wants_tool_changes = request.method == kListen &&
                            parameters["notifications"]["toolsListChanged"].scalar() == "true"};
  parts_.to_server(wire_text(request.json));
}

void Mediator::from_server(Message message) {
  if (message.kind == Kind::kRequest) return take_request(message);
  if (message.kind == Kind::kNotification) return take_notification(message);
  take_response(std::move(message));
}

void Mediator::take_request(const Message& request) {
  const auto on_refused = [this, id = request.id](const std::string& reason) {
    parts_.to_server(
        error_message(id, ErrorCode::kNoSuchMethod, "redoubt refused this: " + reason));
  };
  if (servers_requests_.size() >= kMaxServersRequests || servers_requests_.contains(request.id) ||
      parts_.gate.is_waiting(servers(request.id))) {
    return on_refused("its id is in use, or too many requests are under way");
  }
  const auto pass = [this, id = request.id, text = wire_text(request.json)] {
    servers_requests_.insert(id);
    parts_.to_client(text);
  };
  if (request.method == "ping") return pass();
  pass_if_granted(servers(request.id), {request.json}, pass, on_refused);
}

void Mediator::take_notification(const Message& notification) {
  // A careless client might act on a request that only lacks its id.
  if (!notification.method.starts_with("notifications/"))
    return refuse("server", "a request without an id");
  if (notification.method == kCancelled) {
    const std::string cancelled = wire_text(notification.parameters()["requestId"]);
    if (parts_.gate.withdraw(servers(cancelled))) return;
    servers_requests_.erase(cancelled);
  }
  pass_if_granted(
      concat("notification ", ++notifications_), requests_within(notification.json),
      [this, text = wire_text(notification.json)] { parts_.to_client(text); },
      [](const std::string&) {});
}

// Only for the very id that the server was given: a client may take "1" for 1, and a list of tools
// would then get by unscreened.
void Mediator::take_response(Message response) {
  const auto found = clients_requests_.find(response.id);
  if (found == clients_requests_.end()) return;
  const Request request = std::move(clients_requests_.extract(found).mapped());
  if (JsonValue* result = response.json.find("result")) {
    if (const auto screened = screen(request, *result); !screened) {
      const std::string reason =
          concat("an answer to ", request.method, ": ", screened.error().message);
      refuse("server", reason);
      return fail_request(response.id, "redoubt refused " + reason);
    }
  }
  pass_if_granted(
      clients(response.id), requests_within(response.json),
      [this, text = wire_text(response.json)] { parts_.to_client(text); },
      [this, id = response.id](const std::string& reason) {
        fail_request(id, "redoubt refused what the server asked for in its answer: " + reason);
      });
}

void Mediator::pass_if_granted(const std::string& key, std::vector<JsonValue> requests,
                               const std::function<void()>& pass,
                               const std::function<void(const std::string&)>& on_refused) {
  if (requests.empty()) return pass();
  if (requests.size() > kMaxEmbeddedRequests) return on_refused("it makes too many requests");
  const std::string method = requests.back()["method"].text().substr(0, 256);
  Judge question{.matter = Matter::kRequest,
                 .names = {method},
                 .details = wire_text(requests.back()["params"]),
                 .refusal = parts_.grants.objection(method)};
  requests.pop_back();
  parts_.gate.ask(key, std::move(question),
                  [this, key, pass, on_refused, rest = std::move(requests)](const Judged& judged) {
                    judged.allows() ? pass_if_granted(key, rest, pass, on_refused)
                                    : on_refused(judged.reason);
                  });
}

Result<> Mediator::screen(const Request& request, JsonValue& result) {
  if (request.method == "tools/list") {
    const bool has_changes = TRY(parts_.screen.screen_tools(result, request.is_first_page));
    if (has_changes && request.is_stateless)
      result.set("ttlMs", JsonValue(JsonValue::Type::kNumber, "0"));
  } else if (request.method == "initialize" || request.method == "server/discover") {
    TRY(parts_.screen.screen_instructions(result));
    if (request.method != "initialize") return {};
    has_shaken_hands_ = true;
    // An approval changes the list, whatever the server says of its own.
    JsonValue* capabilities = result.find("capabilities");
    JsonValue* tools = capabilities != nullptr ? capabilities->find("tools") : nullptr;
    if (tools != nullptr && tools->is_object()) tools->set_flag("listChanged", true);
  }
  return {};
}

void Mediator::release_tools(const Strings& tools) {
  for (const std::string& tool : tools) parts_.screen.release(tool);
  JsonObject notification;
  notification.text("jsonrpc", "2.0").text("method", "notifications/tools/list_changed");
  if (has_shaken_hands_) parts_.to_client(notification.str());
  for (const auto& [id, request] : clients_requests_) {
    if (!request.wants_tool_changes) continue;
    const std::string meta = JsonObject().raw("io.modelcontextprotocol/subscriptionId", id).str();
    parts_.to_client(
        JsonObject(notification).raw("params", JsonObject().raw("_meta", meta).str()).str());
  }
}

void Mediator::refuse_line(const Remains& remains, const std::string& reason) {
  refuse("server", reason);
  if (!remains.is_response) return;
  const std::string text = "redoubt refused an answer of the server's: it is " + reason;
  // Some servers write the id last, where a line that is too long has been cut.
  if (remains.id == "null") return fail_requests(text);
  if (clients_requests_.erase(remains.id) > 0) fail_request(remains.id, text);
}

void Mediator::refuse_clients_line(const Remains& remains, const std::string& reason) {
  refuse("client", reason);
  if (!remains.is_response) return;
  for (const std::string& id : std::set(servers_requests_)) {
    if (remains.id != "null" && remains.id != id) continue;
    servers_requests_.erase(id);
    parts_.to_server(error_message(id, ErrorCode::kInternal,
                                   "redoubt refused an answer of the client's: it is " + reason));
  }
}

Strings Mediator::open_ids(size_t most) const {
  Strings ids;
  for (auto next = clients_requests_.begin(); next != clients_requests_.end() && ids.size() < most;
       ++next)
    ids.push_back(next->first);
  const std::string prefix = clients("");
  for (const std::string& key : parts_.gate.waiting_keys()) {
    if (key.starts_with(prefix) && ids.size() < most) ids.push_back(key.substr(prefix.size()));
  }
  return ids;
}

bool Mediator::owes_answers() const {
  return std::ranges::any_of(clients_requests_,
                             [](const auto& entry) { return entry.second.method != kListen; });
}

void Mediator::fail_requests(const std::string& reason) {
  for (const auto& [id, request] : std::map(clients_requests_)) {
    if (request.method == kListen) continue;
    clients_requests_.erase(id);
    fail_request(id, reason);
  }
}

void Mediator::fail_request(const std::string& id, const std::string& reason) const {
  parts_.to_client(error_message(id, ErrorCode::kInternal, reason));
}

void Mediator::refuse(const std::string& sender, const std::string& reason) {
  parts_.gate.ask(
      "", {.matter = Matter::kMessage, .names = {sender}, .details = "{}", .refusal = reason},
      [](const Judged&) {});
}

}  // namespace redoubt::mcp
