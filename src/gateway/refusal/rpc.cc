// gRPC, Connect, and JSON-RPC as MCP uses it.
#include <algorithm>

#include "base/json_parser.h"
#include "gateway/refusal/dialect.h"

namespace redoubt::gateway::refusal {
namespace {

struct RpcStatus {
  int http;
  int code;
  std::string_view name;
};

// The last is for any other.
constexpr RpcStatus kRpcStatuses[] = {{400, 3, "INVALID_ARGUMENT"},
                                      {403, 7, "PERMISSION_DENIED"},
                                      {413, 8, "RESOURCE_EXHAUSTED"},
                                      {431, 8, "RESOURCE_EXHAUSTED"},
                                      {503, 14, "UNAVAILABLE"}};

const RpcStatus& rpc_status(int http) {
  return *std::ranges::find(std::begin(kRpcStatuses), std::end(kRpcStatuses) - 1, http,
                            &RpcStatus::http);
}

// Of each message only what its answer needs, however large its arguments are.
JsonValue parse_rpc_envelopes(std::string_view body) {
  constexpr size_t kMostValues = 4096;
  const auto keeps = [](const Strings& path) {
    return contains(Strings{"", "jsonrpc", "id", "method"}, path.back());
  };
  return parse_json(body, {.form = JsonOptions::Form::kAsWritten,
                           .mends_surrogates = true,
                           .max_values = kMostValues,
                           .keeps = keeps})
      .value_or(JsonValue());
}

bool awaits_answer(const JsonValue& message) {
  return message["jsonrpc"].text() == "2.0" && message["method"].is_text() &&
         message["id"].is_scalar();
}

// A tool's error goes to the model, where a protocol error may stop at the client.
JsonObject failed_tool_result(const Refusal& refusal) {
  JsonObject result;
  result.raw("content",
             json_array({JsonObject().text("type", "text").text("text", refusal.text).str()}));
  constexpr std::string_view kFirstWithResultType = "2026";
  if (refusal.header("mcp-protocol-version") >= kFirstWithResultType)
    result.text("resultType", "complete");
  return result.flag("isError", true);
}

std::string rpc_answer(const Refusal& refusal, const JsonValue& message, bool may_be_result) {
  JsonObject answer;
  answer.text("jsonrpc", "2.0").raw("id", message["id"].str());
  if (may_be_result && message["method"].text() == "tools/call")
    return answer.raw("result", failed_tool_result(refusal).str()).str();
  // The codes from -32768 to -32000 are reserved, and the rest are the application's.
  const JsonObject error =
      JsonObject().number("code", refusal.status).text("message", refusal.text);
  return answer.raw("error", error.str()).str();
}

}  // namespace

std::string_view rpc_status_name(int status) {
  return rpc_status(status).name;
}

Wording as_grpc(const Refusal& refusal) {
  const RpcStatus& status = rpc_status(refusal.status);
  if (refusal.header("connect-protocol-version") == "1") {
    return refusal.reply(
        JsonObject().text("code", lower_case(status.name)).text("message", refusal.text));
  }
  if (!refusal.header("content-type").starts_with("application/grpc")) return std::nullopt;
  const bool is_web = refusal.header("content-type").starts_with("application/grpc-web");
  // Trailers-Only: the status is in the one HEADERS frame, which ends the stream.
  OwnReply reply =
      with_status(200, refusal.reply(is_web ? "application/grpc-web" : "application/grpc", ""));
  reply.head.framing = net::Framing::kNoBody;
  const Refusal escaped{refusal.request, refusal.status, replace_all(refusal.text, "%", "%25")};
  reply.head.headers.add("grpc-status", concat(status.code));
  reply.head.headers.add("grpc-message", trim(escaped.ascii_text()));
  return reply;
}

// Streamable HTTP has every client accept both. A model's client that does is told by its body.
bool is_mcp_call(const net::MessageHead& request) {
  const std::string accepted = lower_case(join(request.headers.values("accept"), ","));
  return request.method == "POST" && has_text(accepted, "application/json") &&
         has_text(accepted, "text/event-stream");
}

Wording as_json_rpc(const Refusal& refusal) {
  const std::string_view body = refusal.request.body;
  if (!has_text(body, "\"jsonrpc\"")) return std::nullopt;
  // MCP's clients take any other status for a broken connection. Those of its older transport
  // ignore the body of a 200, and would wait for an answer on their event stream.
  const bool is_in_band = refusal.is_denial() && is_mcp_call(refusal.request.head);
  const JsonValue sent = parse_rpc_envelopes(body);
  Strings answers;
  if (awaits_answer(sent)) answers.push_back(rpc_answer(refusal, sent, is_in_band));
  constexpr size_t kMostMessagesExplained = 10;
  const Refusal brief{refusal.request, refusal.status, "refused by redoubt"};
  for (const JsonValue& message : sent.items()) {
    const Refusal& told = answers.size() < kMostMessagesExplained ? refusal : brief;
    if (sent.is_array() && awaits_answer(message))
      answers.push_back(rpc_answer(told, message, is_in_band));
  }
  if (answers.empty()) return std::nullopt;
  OwnReply reply =
      refusal.reply("application/json", sent.is_array() ? json_array(answers) : answers[0]);
  return is_in_band ? with_status(200, std::move(reply)) : reply;
}

}  // namespace redoubt::gateway::refusal
