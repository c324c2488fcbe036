// JSON APIs: those of models, and GitHub's, Slack's, Google's and GraphQL.
#include <algorithm>

#include "gateway/refusal/dialect.h"

namespace redoubt::gateway::refusal {
namespace {

bool path_ends_in(const Refusal& refusal, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(
      endings, [&](std::string_view ending) { return refusal.path().ends_with(ending); });
}

// Anthropic's and OpenAI's names for the kind of error.
std::string_view model_error_type(const Refusal& refusal) {
  if (refusal.is_denial()) return "permission_error";
  return refusal.status >= 500 ? "api_error" : "invalid_request_error";
}

JsonObject anthropic_error(const Refusal& refusal) {
  const JsonObject error =
      JsonObject().text("type", model_error_type(refusal)).text("message", refusal.text);
  return JsonObject().text("type", "error").raw("error", error.str());
}

JsonObject openai_error(const Refusal& refusal) {
  JsonObject error;
  error.text("message", refusal.text).text("type", model_error_type(refusal)).raw("param", "null");
  // Codex repeats a call five times after a 403, unless the code says that a policy denied it.
  error.raw("code", refusal.is_denial() ? "\"inference_hook_denied\"" : "null");
  return JsonObject().raw("error", error.str());
}

JsonObject google_error(const Refusal& refusal) {
  JsonObject error;
  error.number("code", refusal.status).text("message", refusal.text);
  return JsonObject().raw("error", error.text("status", rpc_status_name(refusal.status)).str());
}

std::optional<JsonObject> model_error(const Refusal& refusal) {
  if (!refusal.header("anthropic-version").empty() || has_text(refusal.path(), "/v1/messages"))
    return anthropic_error(refusal);
  if (refusal.header("user-agent").starts_with("OpenAI/") ||
      refusal.request.host == "api.openai.com" ||
      path_ends_in(refusal, {"/completions", "/responses", "/responses/compact", "/embeddings"}))
    return openai_error(refusal);
  if (!refusal.header("x-goog-api-client").empty() ||
      path_ends_in(refusal, {":generateContent", ":streamGenerateContent", ":embedContent",
                             ":batchEmbedContents", ":batchGenerateContent"}))
    return google_error(refusal);
  // Ollama's own API.
  if (path_ends_in(refusal, {"/api/chat", "/api/generate", "/api/embed"}) ||
      refusal.header("user-agent").starts_with("ollama"))
    return JsonObject().text("error", refusal.text);
  return std::nullopt;
}

}  // namespace

Wording as_model_api(const Refusal& refusal) {
  const std::optional<JsonObject> error = model_error(refusal);
  if (!error) return std::nullopt;
  OwnReply reply = refusal.reply(*error);
  // Anthropic's and OpenAI's SDKs obey this before they look at the status.
  if (refusal.is_denial()) reply.head.headers.add("x-should-retry", "false");
  // At a 403, Copilot CLI drops the body and blames the key.
  const bool is_copilot = !refusal.header("x-initiator").empty();
  return is_copilot && refusal.is_denial() ? with_status(400, std::move(reply)) : reply;
}

Wording as_web_api(const Refusal& refusal) {
  const JsonObject message = JsonObject().text("message", refusal.text);
  if (refusal.header("user-agent").starts_with("GitHub CLI") ||
      refusal.header_has("accept", "application/vnd.github"))
    return refusal.reply(message);
  // Slack answers every error with a 200, and its client retries any other status for half an hour.
  if (refusal.is_denial() && refusal.path().starts_with("/api/") &&
      (refusal.header_has("user-agent", "@slack:") ||
       refusal.header_has("user-agent", "slackclient/")))
    return with_status(200,
                       refusal.reply(JsonObject().flag("ok", false).text("error", refusal.text)));
  if (refusal.path().ends_with("/graphql") && refusal.header_has("content-type", "json"))
    return refusal.reply(JsonObject().raw("errors", json_array({message.str()})));
  return std::nullopt;
}

}  // namespace redoubt::gateway::refusal
