#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

// A payment service and Kubernetes need no row: all of their writes are irreversible.
constexpr KnownCall kKnownApis[] = {
    // Forges. One of your own may have any name, so its paths have to tell.
    {"api.github.com api.*.ghe.com uploads.github.com uploads.*.ghe.com", kWrites, "/**", "GitHub"},
    {"github.* *.ghe.com", kWrites, "/api/v3/** /api/uploads/**", "GitHub"},
    {kAny, kWrites,
     "/api/v3/repos/** /api/v3/repositories/** /api/v3/orgs/** /api/v3/organizations/** "
     "/api/v3/teams/** /api/v3/enterprise*/** /api/v3/admin/** /api/v3/manage/v1/** "
     "/api/v3/user/** /api/v3/users/*/* /api/v3/users/*/*/** /api/v3/gists/** /api/v3/app/** "
     "/api/v3/applications/** /api/v3/scim/** /api/v3/credentials/** /api/uploads/repos/**",
     "GitHub"},
    {kAny, kWrites, "/**/api/v4/**", "GitLab or Mattermost"},
    {"codeberg.org gitea.* forgejo.*", kWrites, "/api/**", "Gitea"},
    {kAny, kWrites, "/api/v1/repos/**", "Gitea"},

    // Registries.
    {kNpm, kWrites, "/**", "npm"},
    {kAny, kWrites, "/**/-/npm/** /**/-/v1/** /**/-/user/**", "npm"},
    {"crates.io rubygems.org *.sonatype.com *.sonatype.org hub.docker.com", kWrites, "/**",
     "a package registry"},

    // Clouds.
    {kGoogle, kWrites, "/**", "Google"},
    {kGoogle, "GET",
     "/**/*:cancel /**/*:restore /**/*:start /**/*:restart /**/*:move /**/*:finish* "
     "/adsensehost/**/start",
     "Google"},
    {"management.azure.com graph.microsoft.com", kWrites, "/**", "Microsoft"},
    {kAny, kWrites, "/v1/sys/** /v1/auth/token/**", "Vault"},

    // Models. The other paths at these hosts are their command-line agents' own.
    {kOpenAi, kWrites, "/v1/**", "OpenAI"},
    {"api.anthropic.com", kWrites, "/v1/**", "Anthropic"},

    // Chat. Slack and Telegram take any method for any call.
    {kSlack, kAny, "/api/**", "Slack"},
    {kSlack, kWrites, "/**", "Slack"},
    {"api.telegram.org", kAny, "/bot*/**", "Telegram"},
    {"discord.com *.discord.com discordapp.com", kWrites, "/api/**", "Discord"},
    {"graph.facebook.com", kWrites, "/**", "Meta"},
    {kAny, kWrites, "/_matrix/** /_synapse/**", "Matrix"},

    // Mail, texts and banks.
    {"api.sendgrid.com api.eu.sendgrid.com api.mailgun.net api.eu.mailgun.net api.postmarkapp.com "
     "api.resend.com mandrillapp.com *.api.mailchimp.com api.mailjet.com api.brevo.com "
     "api.sendinblue.com api.sparkpost.com api.eu.sparkpost.com",
     kWrites, "/**", "a mail service"},
    {"*.twilio.com", kWrites, "/**", "Twilio"},
    {"api.nexmo.com rest.nexmo.com api*.vonage.com", kWrites, "/**", "Vonage"},
    {"rest.nexmo.com", "GET", "/sms/**", "Vonage"},
    {"production.plaid.com", kWrites, "/**", "Plaid"},
    {"*.stripe.com", kWrites, "/v1/** /v2/**", "Stripe"},
};

}  // namespace

std::span<const KnownCall> known_apis() {
  return kKnownApis;
}

}  // namespace redoubt::policy::catalogue
