#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

// These rows widen what passes without approval, so no path begins with a wildcard, and case
// matters.
constexpr KnownCall kReadingCalls[] = {
    // Elsewhere these two paths may send a message.
    {"api.anthropic.com openrouter.ai api.deepseek.com *.services.ai.azure.com", "POST",
     "/v1/messages /v1/messages/count_tokens /*/v1/messages /*/v1/messages/count_tokens",
     "a model call"},
    {"api.openai.com *.api.openai.com *.openai.azure.com openrouter.ai api.x.ai", "POST",
     "/v1/responses /v1/responses/compact /v1/responses/input_tokens /*/v1/responses "
     "/v1/moderations",
     "a model call"},
    {"*", "POST",
     "/chat/completions /v1/chat/completions /api/v1/chat/completions /openai/v1/chat/completions "
     "/openai/deployments/*/chat/completions /v1beta/openai/chat/completions /v1/completions "
     "/v1/embeddings /v1*/models/*:generateContent /v1*/models/*:streamGenerateContent "
     "/v1*/models/*:countTokens /v1*/models/*:embedContent /v1*/models/*:batchEmbedContents",
     "a model call"},
    {"*aiplatform.googleapis.com", "POST",
     "/v1*/**/models/*:generateContent /v1*/**/models/*:streamGenerateContent "
     "/v1*/**/models/*:rawPredict /v1*/**/models/*:streamRawPredict",
     "a model call"},
    {"bedrock-runtime*.amazonaws.com", "POST", "/model/**/invoke* /model/**/converse*",
     "a model call"},
    // The batch call only returns URLs. An upload is a request of its own.
    {"github.com gitlab.com bitbucket.org", "POST", "/*/*/info/lfs/objects/batch",
     "a Git LFS fetch"},
    {"*", "POST", "/-/npm/v1/security/advisories/bulk /-/npm/v1/security/audits/**", "an audit"},
    {"*", "POST",
     "/apis/authorization.k8s.io/v1/selfsubject*reviews "
     "/apis/authentication.k8s.io/v1/selfsubjectreviews",
     "a question about one's own rights"},
};

constexpr AwsActions kReadingAwsActions[] = {
    {"*", "describe* list* get* batchget* lookup* search* filterlogevents"},
    {"dynamodb", "query scan transactgetitems"},
};

}  // namespace

std::span<const KnownCall> reading_calls() {
  return kReadingCalls;
}

std::span<const AwsActions> reading_aws_actions() {
  return kReadingAwsActions;
}

}  // namespace redoubt::policy::catalogue
