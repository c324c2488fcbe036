#include "policy/model_routes.h"

#include <algorithm>

#include "base/glob.h"
#include "policy/catalogue/catalogue.h"

namespace redoubt::policy {
namespace {

// Beside those of is_model_host. All that is sent to one of these is taken to use tokens, unless it
// is known not to.
constexpr std::string_view kOtherProviderHosts =
    "*.openai.azure.com *.services.ai.azure.com *aiplatform.googleapis.com "
    "cloudcode-pa.googleapis.com bedrock*.amazonaws.com bedrock*.api.aws api.githubcopilot.com "
    "api.*.githubcopilot.com models.github.ai opencode.ai openrouter.ai ollama.com api.cerebras.ai "
    "api.cohere.com api.deepseek.com api.fireworks.ai api.groq.com api.mistral.ai api.moonshot.ai "
    "api.perplexity.ai api.together.xyz api.x.ai router.huggingface.co";

// Paths are in lower case, and may have any prefix.
struct CallPaths {
  std::string_view endings;
  ModelRoute route;
};

constexpr CallPaths kCallPaths[] = {
    {"chat/completions v1/completions", {ModelApi::kCompletions}},
    {"*:generatecontent *:streamgeneratecontent", {ModelApi::kGemini}},
    {"*:embedcontent *:batchembedcontents", {ModelApi::kEmbeddings}},
    {"model/**/converse model/**/converse-stream", {ModelApi::kConverse}},
    {"models/*:rawpredict models/*:streamrawpredict", {ModelApi::kMessages}},
    {"model/**/invoke model/**/invoke-with-response-stream", {ModelApi::kOther}},
    {"messages", {ModelApi::kMessages, false}},
    {"responses", {ModelApi::kResponses, false}},
    {"completions", {ModelApi::kCompletions, false}},
    {"embeddings api/embed", {ModelApi::kEmbeddings, false}},
    {"api/chat api/generate", {ModelApi::kOllama, false}},
    {"responses/compact images/generations images/edits audio/speech audio/transcriptions "
     "audio/translations v1/complete rerank",
     {ModelApi::kOther, false}},
};

// Writes to a provider that use no tokens.
constexpr std::string_view kFreeEndings =
    "messages/count_tokens responses/input_tokens *:counttokens model/**/count-tokens moderations "
    "v1*/files v1/uploads/** cancel alpha/search api/show api/event_logging/** auto "
    "models/session models/session/intent mcp mcp/readonly";

// At any host. Their usage comes later, in a file or in messages that nothing has reserved for.
constexpr std::string_view kBatchEndings =
    "v1/messages/batches v1/batches *:batchgeneratecontent *:asyncbatchembedcontent";
constexpr std::string_view kModelSocketEndings = "v1/responses v1/realtime *.bidigeneratecontent*";

bool ends_in_any(std::string_view endings, const std::string& path) {
  return std::ranges::any_of(split(endings, ' '), [&](const std::string& ending) {
    return loosely_matches("/**/" + ending, path);
  });
}

bool is_provider_host(const std::string& host) {
  const auto parsed = net::HostName::parse(host);
  return (parsed && is_model_host(*parsed)) ||
         std::ranges::any_of(split(kOtherProviderHosts, ' '), [&](const std::string& pattern) {
           return glob_matches(pattern, host);
         });
}

// An endpoint of the user's may share its server with other services, under other prefixes.
bool serves_models(const Policy& policy, const Endpoint& server, const Strings* readings) {
  const auto serves = [&](const ServiceEndpoint& endpoint) {
    const auto is_beneath = [&](const std::string& path) {
      return loosely_matches(endpoint.prefix + "/**", path);
    };
    return endpoint.server == server && is_provider_host(endpoint.provider_host) &&
           (readings == nullptr || std::ranges::any_of(*readings, is_beneath));
  };
  return is_provider_host(server.host) || std::ranges::any_of(policy.endpoints, serves);
}

bool may_start_work(const HttpRequest& request) {
  const auto may_start = [](const std::string& method) {
    return !contains(Strings{"GET", "HEAD", "OPTIONS", "DELETE"}, upper_case(method));
  };
  return may_start(request.method) ||
         std::ranges::any_of(request.facts.method_overrides, may_start);
}

bool may_be_post(const HttpRequest& request) {
  const auto is_post = [](const std::string& method) { return upper_case(method) == "POST"; };
  return is_post(request.method) || std::ranges::any_of(request.facts.method_overrides, is_post);
}

std::optional<ModelRoute> route_of_path(const std::string& path) {
  for (const CallPaths& call : kCallPaths) {
    if (ends_in_any(call.endings, path)) return call.route;
  }
  return std::nullopt;
}

// What the request is, if it could use tokens that the gateway would not see in time.
std::string_view uncounted_kind(const Policy& policy, const HttpRequest& request) {
  const Strings readings = request.target.readings();
  const auto some_end_in = [&](std::string_view endings) {
    return std::ranges::any_of(readings,
                               [&](const std::string& path) { return ends_in_any(endings, path); });
  };
  const bool is_at_provider = serves_models(policy, {request.host.str(), request.port}, &readings);
  if (request.facts.is_websocket && (is_at_provider || some_end_in(kModelSocketEndings)))
    return "a WebSocket";
  if (!may_start_work(request)) return {};
  if (some_end_in(kBatchEndings)) return "a batch";
  const auto is_known = [](const std::string& path) {
    return route_of_path(path) || ends_in_any(kFreeEndings, path);
  };
  return is_at_provider && !std::ranges::all_of(readings, is_known) ? "this route" : "";
}

Decision uncounted_decision(std::string_view kind, const std::string& host) {
  return {.reason = concat("the run has a cap on tokens, and those used through ", kind, " at ",
                           host, " cannot be counted"),
          .remedy = {.text = "a run without --tokens"}};
}

}  // namespace

std::optional<ModelRoute> model_route(const Policy& policy, const HttpRequest& request) {
  if (!may_start_work(request)) return std::nullopt;
  const Strings readings = request.target.readings();
  std::optional<ModelRoute> found;
  for (const std::string& path : readings) {
    const std::optional<ModelRoute> route = route_of_path(path);
    if (route) found = !found || found == route ? *route : ModelRoute();
  }
  if (found && serves_models(policy, {request.host.str(), request.port}, &readings))
    found->is_certain = true;
  if (found && !found->is_certain && !may_be_post(request)) return std::nullopt;
  return found;
}

std::optional<Decision> refuse_uncounted(const Policy& policy, const HttpRequest& request) {
  const std::string_view kind = policy.limits.tokens ? uncounted_kind(policy, request) : "";
  if (kind.empty()) return std::nullopt;
  return uncounted_decision(kind, request.host.str());
}

std::optional<Decision> refuse_uncounted_tunnel(const Policy& policy, const Endpoint& destination) {
  if (!policy.limits.tokens || !serves_models(policy, destination, nullptr)) return std::nullopt;
  return uncounted_decision("a tunnel", destination.host);
}

}  // namespace redoubt::policy
