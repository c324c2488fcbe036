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
     "/v1*/**/models/*:rawPredict /v1*/**/models/*:streamRawPredict /v1*/**/models/*:predict "
     "/v1*/**/models/*:embedContent /v1*/**/models/*:serverStreamingPredict "
     "/v1*/**/endpoints/*:predict /v1*/**/endpoints/*/chat/completions",
     "a model call"},
    {"bedrock-runtime*.amazonaws.com", "POST", "/model/**/invoke* /model/**/converse*",
     "a model call"},
    // The batch call only returns URLs. An upload is a request of its own.
    {"github.com gitlab.com bitbucket.org", "POST", "/*/*/info/lfs/objects/batch",
     "a Git LFS fetch"},
    {"*", "POST", "/-/npm/v1/security/advisories/bulk /-/npm/v1/security/audits/**", "an audit"},
    {"npm.pkg.github.com", "POST",
     "/*/-/npm/v1/security/advisories/bulk /*/-/npm/v1/security/audits/quick", "an audit"},
    {kAny, "POST",
     "/api/v4/projects/*/packages/npm/-/npm/v1/security/advisories/bulk "
     "/api/v4/projects/*/packages/npm/-/npm/v1/security/audits/quick "
     "/api/v4/groups/*/-/packages/npm/-/npm/v1/security/advisories/bulk "
     "/api/v4/groups/*/-/packages/npm/-/npm/v1/security/audits/quick "
     "/api/v4/packages/npm/-/npm/v1/security/advisories/bulk "
     "/api/v4/packages/npm/-/npm/v1/security/audits/quick",
     "an audit at GitLab"},
    {"*", "POST",
     "/apis/authorization.k8s.io/v1/selfsubject*reviews "
     "/apis/authentication.k8s.io/v1*/selfsubjectreviews",
     "a question about one's own rights"},
    {kAny, "POST",
     "/apis/authorization.k8s.io/v1/subjectaccessreviews "
     "/apis/authentication.k8s.io/v1/tokenreviews "
     "/apis/authorization.k8s.io/v1/namespaces/*/localsubjectaccessreviews",
     "a question about another's rights"},
    {kAny, "POST", "/api/v4/markdown /api/v4/ci/lint /api/v4/projects/*/ci/lint",
     "a check at GitLab"},
    {kSlack, "GET HEAD POST",
     "/api/*.list* /api/*.info /api/*Info /api/*.get /api/*.getCanvas /api/*.getContent "
     "/api/*.getPermalink /api/*.getPresence /api/admin.*.get* /api/*.lookup* /api/search.* "
     "/api/*.search /api/assistant.search.context /api/*.test /api/*.validate /api/team.*Logs "
     "/api/conversations.history /api/conversations.replies /api/conversations.members "
     "/api/users.conversations /api/users.identity /api/apps.manifest.export",
     "a read at Slack"},
    {"api.telegram.org", "GET HEAD POST", "/bot*/get*", "a read at Telegram"},
    {"production.plaid.com", "POST", "/*/get /*/*/get /*/list /*/*/list /transactions/sync",
     "a read at Plaid"},
    {"management.azure.com", "POST", "/providers/Microsoft.ResourceGraph/resources",
     "a query at Azure"},
    {"graph.microsoft.com", "POST", "/*/search/query", "a search at Microsoft"},
    {"firestore.googleapis.com firestore.*.googleapis.com", "POST",
     "/v1*/**/*:runQuery /v1*/**/*:runAggregationQuery /v1*/**/*:listCollectionIds",
     "a read at Google"},
    {"storage.googleapis.com", "POST",
     "/google.storage.*/Get* /google.storage.*/List*s /google.storage.*/TestIamPermissions",
     "a read at Google, in gRPC"},
    {"compute.googleapis.com", "POST",
     "/compute/*/projects/*/*/*/*/*/list* /compute/*/projects/*/global/*/*/list* "
     "/compute/*/projects/*/listXpnHosts /compute/**/getHealth /compute/**/getVersion",
     "a read at Google"},
    {"www.googleapis.com searchconsole.googleapis.com", "POST",
     "/calendar/v3/freeBusy /webmasters/v3/sites/*/searchAnalytics/query", "a read at Google"},
    {"monitoring.googleapis.com", "POST", "/v1/**/prometheus/api/v1/query*", "a read at Google"},
};

constexpr KnownCall kReadingGoogleVerbs[] = {
    // Google's reads that need a body have a custom verb, after a colon.
    {kGoogle, "POST",
     "/*/**/*:get* /*/**/*:batchGet*  /*/**/*:search* /*/**/*:query* /*/**/*:lookup* "
     "/*/**/*:fetch* /*/**/*:read* /*/**/*:retrieve* /*/**/*:count* /*/**/*:runQuery "
     "/*/**/*:runAggregationQuery /*/**/*:testIamPermissions /*/**/testIamPermissions",
     "a read at Google"},
    // Not ":listen".
    {kGoogle, "POST",
     "/*/**/*:list /*/**/*:listA* /*/**/*:listC* /*/**/*:listD* /*/**/*:listG* /*/**/*:listO* "
     "/*/**/*:listT*",
     "a read at Google"},
    {kGoogle, "POST",
     "/google.*/Get* /google.*/BatchGet* /google.*/List*s /google.*/Search* /google.*/Lookup "
     "/google.*/Run*Query /google.*/ReadRows /google.*/TestIamPermissions",
     "a read at Google, in gRPC"},
    {kGoogle, "POST",
     "/v1/query/search /content/*/*/reports/search /v1*/**/jobs/*/debug/get* "
     "/dfareporting/**/query "
     "/v1*/**/fhirStores/*/fhir/**/_search /games/v1/applications/getEndPoint "
     "/identitytoolkit/v3/relyingparty/getAccountInfo /v1/applicationDetailService/getApkDetails",
     "a read at Google"},
};

// Such as an object's name, or a collection's. These are restrictions, and so in lower case.
constexpr KnownCall kCallsEndingInAName[] = {
    {"storage.googleapis.com *.storage.googleapis.com storage.*.googleapis.com "
     "storage-*.googleapis.com *-storage.googleapis.com commondatastorage.googleapis.com",
     "POST", "/**"},
    {kGoogle, "POST",
     "/**/storage/v1*/b/** /v0/b/** /media/** /v1*/media/** /upload/** /v1*/**/invoke/*/** "
     "/v1*/**/storagepools/*/ontap/** /v1*/**/schemaregistries/**/subjects/* "
     "/v1*/organizations/**/attributes/* /v2*/projects/*/traces/*/spans/*"},
    {"firestore.googleapis.com firestore.*.googleapis.com", "POST", "/**/documents/*/**"},
};

constexpr KnownCall kReadingForgeCalls[] = {
    {kAny, "POST",
     "/markdown /markdown/raw /markup /repos/*/*/releases/generate-notes "
     "/orgs/*/attestations/bulk-list /users/*/attestations/bulk-list"},
};

}  // namespace

std::span<const KnownCall> reading_calls() {
  return kReadingCalls;
}

std::span<const KnownCall> reading_google_verbs() {
  return kReadingGoogleVerbs;
}

std::span<const KnownCall> calls_ending_in_a_name() {
  return kCallsEndingInAName;
}

std::span<const KnownCall> reading_forge_calls() {
  return kReadingForgeCalls;
}

}  // namespace redoubt::policy::catalogue
