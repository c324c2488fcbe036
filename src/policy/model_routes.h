#pragma once

#include "policy/decision.h"
#include "policy/http_request.h"

// Which requests use a model's tokens, and which of those a cap on tokens cannot count.
namespace redoubt::policy {

// By where a request states the most tokens that its answer may have.
enum class ModelApi : uint8_t {
  kMessages,
  kCompletions,
  kResponses,
  kGemini,
  kOllama,
  kConverse,
  kEmbeddings,  // which has no answer in tokens
  kOther,
};

struct ModelRoute {
  ModelApi api = ModelApi::kOther;
  // False for a path that other services have too, such as /messages, at a host that is not known
  // to serve models. The request is then a call only if its body names a model.
  bool is_certain = true;
  bool operator==(const ModelRoute&) const = default;
};

std::optional<ModelRoute> model_route(const Policy& policy, const HttpRequest& request);

// These give nothing where the policy has no cap.
std::optional<Decision> refuse_uncounted(const Policy& policy, const HttpRequest& request);
std::optional<Decision> refuse_uncounted_tunnel(const Policy& policy, const Endpoint& destination);

}  // namespace redoubt::policy
