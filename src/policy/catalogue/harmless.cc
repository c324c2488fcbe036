#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

// These rows come before the irreversible ones, so no path begins with a wildcard.
constexpr KnownCall kHarmlessCalls[] = {
    {kSlack, "POST", "/api/reactions.add /api/reactions.remove /api/conversations.mark"},

    // The use of a model, as opposed to the running of an account.
    {kOpenAi, "POST",
     "/v1/alpha/search /v1/assistants/** /v1/audio/** /v1/batches/** /v1/chat/** /v1/containers/** "
     "/v1/conversations/** /v1/evals/** /v1/files /v1/images/** /v1/responses/** /v1/threads/** "
     "/v1/traces/ingest /v1/uploads/** /v1/vector_stores/** /v1/videos/**"},
    {"api.anthropic.com", "POST", "/v1/complete /v1/files /v1/messages/batches/**"},
    {"generativelanguage.googleapis.com", "POST PUT PATCH",
     "/v1*/models/* /v1*/cachedcontents/** /v1*/files /upload/v1*/files /v1*/interactions/** "
     "/v1*/openai/**"},
    {"cloudcode-pa.googleapis.com", "POST", "/v1internal:*"},

    // Signing in with a key that the sandbox has. With a brokered one, issuing.cc refuses it.
    {"oauth2.googleapis.com", "POST", "/token /tokeninfo"},
    {"sts.googleapis.com securetoken.googleapis.com", "POST", "/v1*/token"},
    {"www.googleapis.com", "POST", "/oauth2/v*/token"},

    // Objects, logs and metrics at Google. As at S3, an upload may replace an object.
    {"storage.googleapis.com", "POST PUT", "/upload/storage/v1/b/*/o"},
    {kGoogle, "POST",
     "/v2/entries:write /v3/projects/*/timeseries /v2/projects/*/traces:batchwrite"},
};

// Each path is given from /api/v4/ or /-/npm/ on.
constexpr KnownCall kHarmlessPrefixedCalls[] = {
    // GitLab. A comment on a merge request, or a new description, is left out: its text can be the
    // command /merge or /approve.
    {kAny, "POST",
     "/api/v4/projects/*/merge_requests /api/v4/projects/*/issues "
     "/api/v4/projects/*/issues/*/notes /api/v4/projects/*/issues/*/discussions/** "
     "/api/v4/projects/*/issues/*/links /api/v4/projects/*/issues/*/award_emoji "
     "/api/v4/projects/*/merge_requests/*/award_emoji /api/v4/projects/*/labels "
     "/api/v4/projects/*/milestones"},
    {kAny, "PUT",
     "/api/v4/projects/*/issues/* /api/v4/projects/*/issues/*/notes/* "
     "/api/v4/projects/*/labels/* /api/v4/projects/*/milestones/*"},

    {kAny, "POST",
     "/-/npm/v1/security/advisories/bulk /-/npm/v1/security/audits "
     "/-/npm/v1/security/audits/quick"},
};

constexpr KnownCall kHarmlessForgeCalls[] = {
    {kAny, "POST",
     "/repos/*/*/pulls /repos/*/*/pulls/*/comments /repos/*/*/pulls/*/comments/*/replies "
     "/repos/*/*/pulls/*/requested_reviewers/** /repos/*/*/commits/*/comments "
     "/repos/*/*/comments/*/reactions /repos/*/*/pulls/comments/*/reactions "
     "/repos/*/*/releases/*/reactions"},
    {kAny, "PATCH", "/repos/*/*/pulls/* /repos/*/*/pulls/comments/* /repos/*/*/comments/*"},
    {kAny, kUploads, "/repos/*/*/issues/** /repos/*/*/labels/** /repos/*/*/milestones/**"},
    // Objects that no ref points at yet.
    {kAny, "POST",
     "/repos/*/*/git/blobs /repos/*/*/git/trees /repos/*/*/git/commits /repos/*/*/git/tags"},
    {kAny, "PUT PATCH", "/notifications/** /repos/*/*/notifications"},
};

// The same as the REST calls above.
constexpr std::string_view kHarmlessMutations =
    "createPullRequest updatePullRequest closePullRequest reopenPullRequest "
    "markPullRequestReadyForReview convertPullRequestToDraft requestReviews requestReviewsByLogin "
    "createIssue updateIssue closeIssue reopenIssue addComment updateIssueComment addReaction "
    "addLabelsToLabelable removeLabelsFromLabelable addAssigneesToAssignable "
    "removeAssigneesFromAssignable replaceActorsForAssignable";

constexpr KnownCall kHarmlessAwsCalls[] = {
    {"xray", "POST", "/tracesegments /telemetryrecords"},
};

constexpr AwsActions kHarmlessAwsActions[] = {
    {"logs", "putlogevents createlogstream startquery stopquery"},
    {"monitoring", "putmetricdata"},
    // An image is published by its manifest.
    {"ecr*", "initiatelayerupload uploadlayerpart completelayerupload"},
};

}  // namespace

std::span<const KnownCall> harmless_calls() {
  return kHarmlessCalls;
}

std::span<const KnownCall> harmless_prefixed_calls() {
  return kHarmlessPrefixedCalls;
}

std::span<const KnownCall> harmless_forge_calls() {
  return kHarmlessForgeCalls;
}

std::string_view harmless_github_mutations() {
  return kHarmlessMutations;
}

std::span<const KnownCall> harmless_aws_calls() {
  return kHarmlessAwsCalls;
}

std::span<const AwsActions> harmless_aws_actions() {
  return kHarmlessAwsActions;
}

}  // namespace redoubt::policy::catalogue
