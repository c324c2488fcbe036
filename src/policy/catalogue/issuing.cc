#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

constexpr KnownCall kIssuingCalls[] = {
    {"*", "GET POST",
     "/**/oauth/token /**/oauth2/token /**/oauth2/*/token /**/oauth/*/token /**/oauth/access_token "
     "/**/oauth/accesstoken /**/openid-connect/token /**/connect/token",
     "an OAuth token"},
    {"*", "POST", "/**/api_keys /**/api-keys /**/apikeys /**/create_api_key /**/admin_api_keys",
     "an API key"},
    {"*", "POST PUT",
     "/**/access_tokens /**/personal_access_tokens /**/impersonation_tokens /**/deploy_tokens "
     "/**/*access_tokens/*/rotate /**/users/*/tokens /**/user/tokens",
     "an access token"},
    // GitHub Enterprise, GitLab and Gitea, on any host.
    {"*", "POST", "/api/*/user/keys /api/*/repos/*/*/keys /api/*/projects/**/deploy_keys",
     "an ssh key"},
    {kGitHub, "POST", "/user/keys /repos/*/*/keys /repositories/*/keys", "an ssh key"},
    {kGitHub, "POST PUT PATCH",
     "/authorizations/** /applications/*/token/** /app-manifests/*/conversions", "an access token"},
    {kGitHub, "GET", "/copilot_internal/**/token", "an access token"},
    {"*", "POST",
     "/**/actions/runners/registration-token /**/actions/runners/remove-token "
     "/**/actions/runners/generate-jitconfig",
     "a runner's token"},
    {"*", "GET POST", "/jwt/auth", "a registry token"},
    {"auth.docker.io ghcr.io", "GET POST", "/token", "a registry token"},
    {"*", "POST PUT", "/-/npm/v1/tokens/** /-/v1/login /-/user/*", "an npm token"},
    // Artifactory answers these with the user's login.
    {"*", "GET POST",
     "/**/api/npm/auth /**/api/npm/*/auth/* /**/api/security/apikey "
     "/**/api/security/encryptedpassword",
     "a registry's login"},
    {"crates.io", "PUT", "/api/v1/me/tokens", "an access token"},
    {"*pypi.org", "POST", "/_/oidc/**/mint-token", "an access token"},
    {"api.openai.com", "POST",
     "/v1/realtime/sessions /v1/realtime/transcription_sessions /v1/realtime/client_secrets "
     "/v1/chatkit/sessions /v1/organization/projects/*/service_accounts",
     "an API key"},
    {"generativelanguage.googleapis.com", "POST", "/*/auth_tokens*", "an access token"},
    {"oauth2.googleapis.com sts.googleapis.com securetoken.googleapis.com", "POST", "/**/token",
     "an OAuth token"},
    {"iamcredentials.googleapis.com apikeys.googleapis.com", "GET POST", "/**", "a key"},
    {"iam.googleapis.com storage.googleapis.com", "POST",
     "/**/serviceaccounts/*/keys* /**/hmackeys", "a key"},
    {"management.azure.com", "POST", "/**/list*keys /**/list*credential* /**/regenerate*", "a key"},
    {"graph.microsoft.com", "POST", "/**/addpassword /**/addkey", "a key"},
    {"*", "POST", "/api/v1/namespaces/*/serviceaccounts/*/token", "a Kubernetes token"},
    {"*", "POST PUT", "/v1/auth/token/create* /v1/auth/token/create/* /v1/auth/**/secret-id",
     "a Vault token"},
    {"*.amazonaws.com", "POST", "/v1/authorization-token", "an access token"},
};

constexpr AwsActions kIssuingAwsActions[] = {
    {"sts", "assumerole* assumeroot get*token"},
    {"iam",
     "createaccesskey createloginprofile updateloginprofile *tservicespecificcredential "
     "createservicespecificcredential uploadsshpublickey uploadsigningcertificate"},
    {"ecr", "getauthorizationtoken"},
    {"ecr-public", "getauthorizationtoken"},
    {"cognito-identity", "getcredentialsforidentity getopenidtoken*"},
    {"redshift", "getclustercredentials*"},
    {"redshift-serverless", "getcredentials"},
    {"ec2", "createkeypair getpassworddata"},
    {"s3express", "session"},
};

}  // namespace

std::span<const KnownCall> issuing_calls() {
  return kIssuingCalls;
}

std::span<const AwsActions> issuing_aws_actions() {
  return kIssuingAwsActions;
}

}  // namespace redoubt::policy::catalogue
