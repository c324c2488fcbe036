#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

constexpr KnownCall kIssuingCalls[] = {
    {kAny, "GET POST",
     "/**/oauth/token /**/oauth2/token /**/oauth2/*/token /**/oauth/*/token /**/oauth/access_token "
     "/**/oauth/accesstoken /**/openid-connect/token /**/connect/token",
     "an OAuth token"},
    {kAny, "POST", "/**/api_keys /**/api-keys /**/apikeys /**/create_api_key /**/admin_api_keys",
     "an API key"},
    {kAny, "POST PUT",
     "/**/access_tokens /**/personal_access_tokens /**/impersonation_tokens /**/deploy_tokens "
     "/**/*access_tokens/*/rotate /**/users/*/tokens /**/user/tokens",
     "an access token"},
    // GitHub Enterprise, GitLab and Gitea, on any host.
    {kAny, "POST", "/**/api/*/user/keys /**/api/*/repos/*/*/keys /**/api/*/projects/**/deploy_keys",
     "an ssh key"},
    {kAny, "POST", "/**/api/v4/users/*/keys /**/api/v4/deploy_keys", "an ssh key"},
    {kAny, "POST", "/**/api/v4/runners /**/api/v4/user/runners /**/api/v4/**/reset_*_token",
     "a runner's token"},
    {kAny, "GET POST PUT", "/**/api/v4/projects/*/triggers/**", "a trigger token"},
    {kAny, "POST",
     "/**/api/v4/applications /**/api/v4/applications/*/renew-secret "
     "/**/api/v4/code_suggestions/tokens "
     "/**/api/v4/code_suggestions/direct_access /**/api/v4/projects/*/cluster_agents/*/tokens",
     "an access token"},
    {kAny, "GET PUT", "/**/api/v4/application/settings", "the server's keys"},
    {kAny, "GET",
     "/**/api/v4/projects/*/variables/** /**/api/v4/groups/*/variables/** "
     "/**/api/v4/admin/ci/variables/** /**/api/v4/projects/*/secure_files/*/download",
     "a pipeline's secrets"},
    {kGitHub, "GET", "/copilot_internal/**/token", "an access token"},
    {kAny, "POST",
     "/**/actions/runners/registration-token /**/actions/runners/remove-token "
     "/**/actions/runners/generate-jitconfig",
     "a runner's token"},
    {kAny, "GET POST", "/**/jwt/auth", "a registry token"},
    {"auth.docker.io ghcr.io", "GET POST", "/token", "a registry token"},
    {kAny, "POST PUT", "/**/-/npm/v1/tokens/** /**/-/v1/login /**/-/user/* /**/-/npm/v1/oidc/**",
     "an npm token"},
    {"rubygems.org", "GET POST",
     "/api/v1/api_key* /api/v1/oidc/**/*token /api/v1/oidc/**/assume_role", "an API key"},
    // Artifactory answers these with the user's login.
    {kAny, "GET POST",
     "/**/api/npm/auth /**/api/npm/*/auth/* /**/api/security/apikey "
     "/**/api/security/encryptedpassword",
     "a registry's login"},
    {kAny, "POST PUT", "/api/v1/me/tokens /api/v1/trusted_publishing/tokens", "an access token"},
    {"www.nuget.org", "POST", "/api/v2/token", "an API key"},
    {"*pypi.org", "POST", "/_/oidc/**/mint-token", "an access token"},
    {"api.openai.com", "POST",
     "/v1/realtime/sessions /v1/realtime/transcription_sessions /v1/realtime/client_secrets "
     "/v1/chatkit/sessions /v1/organization/projects/*/service_accounts",
     "an API key"},
    {"generativelanguage.googleapis.com", "POST", "/*/auth_tokens*", "an access token"},
    {"oauth2.googleapis.com sts.googleapis.com securetoken.googleapis.com", "POST", "/**/token",
     "an OAuth token"},
    {"iamcredentials.googleapis.com apikeys.googleapis.com", kAny, "/**", "a key"},
    {"iam.googleapis.com storage.googleapis.com", "POST",
     "/**/serviceaccounts/*/keys* /**/hmackeys", "a key"},
    {kGoogle, "GET POST",
     "/**/*:*accesstoken /**/*:*readtoken /**/*:*readwritetoken /**/*:exchange* /**/*:signjwt "
     "/**/*:refreshruntimetoken* /**/*:show*credentials /**/*:resetadminpassword "
     "/**/*:generatesecret "
     "/**/*:retrievelegacysecretkey /**/*:decapsulate /**/*:generatetoken "
     "/**/*:generateephemeralcert "
     "/**/*:retrieveauthorizationcode /v1*/apps/*/jwt /**/*:createguest",
     "an access token"},
    {"secretmanager.googleapis.com secretmanager.*.googleapis.com", "GET", "/**/*:access",
     "a stored secret"},
    {kGoogle, "GET POST PUT PATCH",
     "/v1*/**/identityawareproxyclients/** /v1*/**/oauthclients/*/credentials/** "
     "/v1*/**/scimtenants/*/tokens/** /v1*/**/predictionapikeyregistrations "
     "/games/v1/accesstokens/* /v1/**/serviceconnectiontokens/** "
     "/v1*/**/dataconnector:getconnectorsecret",
     "a key"},
    {kGoogle, "POST",
     "/v1*/**/instances/*/sslcerts /sql/**/instances/*/sslcerts /**/authenticationtoken "
     "/**/createwebtoken /**/enrollmenttokens /**/usersessions:generate",
     "a key"},
    {kGoogle, "POST",
     "/google.*/*accesstoken /google.*/accesssecretversion /google.*/createserviceaccountkey",
     "a key"},
    {"apigee.googleapis.com", kAny, "/v1/organizations/*/apps/** /v1/organizations/*/*/*/apps/**",
     "an app's keys"},
    {"identitytoolkit.googleapis.com", "POST",
     "/**/accounts:signin* /**/accounts:signup /**/accounts:update /**/accounts /**/mfa*",
     "a user's token"},
    {"www.googleapis.com", "POST",
     "/identitytoolkit/**/verify* /identitytoolkit/**/*signin /identitytoolkit/**/signupnewuser "
     "/identitytoolkit/**/setaccountinfo",
     "a user's token"},
    {kSlack, kAny,
     "/api/oauth.* /api/openid.connect.token /api/tooling.tokens.rotate /api/apps.manifest.create "
     "/api/apps.auth.external.get /api/apps.connections.open /api/rtm.connect",
     "an access token"},
    {"api.telegram.org", kAny, "/bot*/*token", "a bot's token"},
    {"discord.com *.discord.com discordapp.com", "GET POST",
     "/api/**/channels/*/webhooks /api/**/guilds/*/webhooks", "a webhook's token"},
    {"api.anthropic.com", "POST",
     "/v1/organizations/webhooks /v1/**/regenerate_signing_secret /v1/tunnels/*/*_token", "a key"},
    {"api.anthropic.com", "GET POST",
     "/v1/environments/*/work /v1/environments/*/work/* /v1/environments/*/work/*/ack "
     "/v1/environments/*/work/*/stop",
     "a worker's secret"},
    {"api.stripe.com", "POST",
     "/v1/ephemeral_keys /v1/terminal/connection_tokens /v1/webhook_endpoints /v1/account_sessions "
     "/v1/customer_sessions /v2/core/event_destinations /v2/billing/meter_event_session",
     "a key"},
    {"api.stripe.com", "GET", "/v1/apps/secrets/find", "a stored secret"},
    {"*.twilio.com", "GET POST", "/2010-04-01/accounts /2010-04-01/accounts/*",
     "the account's token"},
    {"*.twilio.com", "POST",
     "/v*/token /v1/authtokens/* /v1/keys /2010-04-01/accounts/*/*keys "
     "/2010-04-01/accounts/*/tokens "
     "/v1/complianceinquiries/**/initialize /v1/**/embeddedsessions /v1/a2p*registrations",
     "a key"},
    {"*.twilio.com", "POST PUT", "/v1/account/oauthapps/**", "a key"},
    {"*.twilio.com", "GET POST PATCH",
     "/v1/webhooks/authprofiles/** /v1/webhooks/sharedkeys/** /v2/services/*/accesstokens/**",
     "a key"},
    {"management.azure.com", "POST", "/**/list*keys /**/list*credential* /**/regenerate*", "a key"},
    {"graph.microsoft.com", "POST", "/**/addpassword /**/addkey", "a key"},
    {kAny, "POST", "/**/api/v1/namespaces/*/serviceaccounts/*/token", "a Kubernetes token"},
    {kAny, "GET",
     "/**/api/v1/namespaces/*/secrets/** /**/api/v1/watch/**/secrets/** /**/api/v1/secrets",
     "a cluster's secrets"},
    {kAny, "POST PUT", "/v1/auth/token/create* /v1/auth/token/create/* /v1/auth/**/secret-id",
     "a Vault token"},
};

constexpr KnownCall kIssuingForgeCalls[] = {
    {kAny, "POST", "/user/keys /repos/*/*/keys /admin/users/*/keys", "an ssh key"},
    {kAny, kUploads,
     "/authorizations/** /applications/*/token/** /app-manifests/*/conversions "
     "/admin/users/*/authorizations /user/applications/oauth2/**",
     "an access token"},
    {kAny, "GET POST", "/**/runners/registration-token", "a runner's token"},
    {kAny, "GET", "/manage/v1/config/settings", "the server's passwords"},
    {kAny, "GET PATCH", "/**/secret-scanning/alerts /**/secret-scanning/alerts/*",
     "the secrets that a scan found"},
};

}  // namespace

std::span<const KnownCall> issuing_calls() {
  return kIssuingCalls;
}

std::span<const KnownCall> issuing_forge_calls() {
  return kIssuingForgeCalls;
}

}  // namespace redoubt::policy::catalogue
