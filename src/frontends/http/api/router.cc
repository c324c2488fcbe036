#include "frontends/http/api/router.h"

#include <algorithm>

#include "base/clock.h"
#include "base/json_parser.h"
#include "frontends/http/api/admission.h"
#include "frontends/http/console_files.h"

namespace redoubt::http {
namespace {

constexpr size_t kLargestJson = 16 * kMiB;
// Parsed, each value takes up to this much, however short its text.
constexpr size_t kMemoryOfValue = 256;
// Besides the body itself: in the parsed value, and in what the route makes of that.
constexpr size_t kCopiesOfBody = 2;
// The lexer's two buffers grow by doubling, and it quotes a token in each error that it makes.
constexpr size_t kCopiesWhileParsing = 7;

// At least as many as the parser will make, since each but the first follows one of these bytes.
size_t most_values_in(std::string_view json) {
  return 1 + std::ranges::count_if(json, [](char c) { return c == ',' || c == '[' || c == '{'; });
}

Result<> check_role(const JsonValue& operation, const ApiCaller& caller) {
  for (const JsonValue& way : operation["security"].items()) {
    if (way.items().at(0).key() == (caller.is_approver() ? "approver" : "run")) return {};
  }
  if (caller.is_approver())
    return fail(ErrorKind::kDenied, "the approver's token runs nothing", "use a run token");
  return fail(ErrorKind::kDenied, "a run token cannot do this", "use the approver's token");
}

}  // namespace

ApiRouter::ApiRouter(ServerParts& server, ApiContract contract, size_t most_connections)
    : server_(server), contract_(std::move(contract)), quotas_(most_connections) {
  for (const auto group : {server_handlers, sandbox_handlers, command_handlers, file_handlers,
                           change_handlers, event_handlers, approval_handlers})
    handlers_.merge(group());
}

void ApiRouter::handle(RoundTrip& trip) {
  const int64_t began_ms = steady_clock_ms();
  std::string operation_id = "none";
  if (const auto done = route(trip, operation_id); !done) trip.reply_error(done.error());
  server_.metrics.count_request(operation_id, trip.status(), steady_clock_ms() - began_ms);
}

Result<> ApiRouter::route(RoundTrip& trip, std::string& operation_id) {
  const net::MessageHead& head = trip.head();
  TRY(check_host_and_origin(server_.settings, head.headers));
  const auto [path, query, has_query] = cut(head.target, '?');
  const bool is_head = head.method == "HEAD";
  if (const auto file = find_console_file(path); file && (head.method == "GET" || is_head)) {
    operation_id = "console";
    return trip.reply(200, file->type, file->bytes);
  }

  const auto match = contract_.match(is_head && path == "/healthz" ? "GET" : head.method, path);
  if (match.methods.empty()) {
    return fail(ErrorKind::kNotFound, concat("there is no route ", path.substr(0, 300)),
                "see /openapi.json");
  }
  if (match.operation == nullptr) {
    trip.add_header("Allow", join(match.methods, ", "));
    return fail(ErrorKind::kWrongMethod, "this route has no " + head.method.substr(0, 20),
                "use " + join(match.methods, " or "));
  }
  operation_id = (*match.operation)["operationId"].text();
  ApiCall call{.server = server_, .trip = trip};
  const JsonValue& security = (*match.operation)["security"];
  if (security.type() == JsonValue::Type::kArray && security.items().empty())
    return perform(match, query, call);

  call.caller = TRY(authenticate(server_, head.headers));
  TRY(check_role(*match.operation, call.caller));
  TRY(call.share.emplace(quotas_, call.caller).take_turn());
  TRY(trip.mark_authenticated());
  return perform(match, query, call);
}

Result<> ApiRouter::perform(const ApiContract::Match& match, std::string_view query,
                            ApiCall& call) {
  const JsonValue& operation = *match.operation;
  call.query = TRY(contract_.read_query(operation, query));
  const JsonValue& content = operation["requestBody"]["content"];
  if (const JsonValue& schema = content[kJsonType]["schema"]; !schema.items().empty()) {
    call.body = TRY(read_json(schema, call));
  } else if (content.items().empty() && call.share) {
    // Some clients send {} with every POST.
    TRY(call.read_whole_body(kKiB));
  }
  if (!operation["responses"]["101"].items().empty()) call.trip.allow_websocket();
  if (!match.names.empty()) call.item = match.names.back();
  if (call.trip.head().target.starts_with("/v1/sandboxes/"))
    call.sandbox = TRY(server_.fleet.find(call.caller, match.names.at(0)));
  return handlers_.at(operation["operationId"].text())(call);
}

Result<JsonValue> ApiRouter::read_json(const JsonValue& schema, ApiCall& call) {
  const std::string text = TRY(call.read_whole_body(kLargestJson));
  const std::string type = join(call.trip.head().headers.values("content-type"), ",");
  if (!text.empty() && !equal_ignoring_case(trim(cut(type, ';').before), kJsonType))
    return fail_input("the body is not marked as JSON", "send Content-Type: application/json");
  const size_t values = most_values_in(text);
  if (values > kLargestJson / 8) {
    return fail(ErrorKind::kTooLarge, "the body has too many values",
                "send large input as a file, or to the command's stdin route");
  }
  TRY(call.reserve((kCopiesOfBody * text.size()) + (values * kMemoryOfValue)));
  RequestShare while_parsing(quotas_, call.caller);
  TRY(while_parsing.take_memory(kCopiesWhileParsing * text.size()));
  const std::string_view json = text.empty() ? std::string_view("{}") : text;
  JsonValue body = TRY(or_kind(located(parse_json(json, {.max_values = values + 1}), "the body"),
                               ErrorKind::kBadInput));
  TRY(contract_.check_value(schema, body, "the body"));
  return body;
}

}  // namespace redoubt::http
