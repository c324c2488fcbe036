#include "policy/catalogue/tables.h"

namespace redoubt::policy::catalogue {
namespace {

constexpr KnownCall kCalls[] = {
    // Publishing.
    {kNpm, "PUT", "/**", "publishing to npm"},
    {kAny, kUploads, "/**/-/stage/**", "publishing to npm"},
    {kAny, "POST PUT", "/**/-/package/** /**/-/org/** /**/-/team/**", "changing an npm package"},
    {kAny, "PUT", "/**/packages/npm/** /**/api/npm/** /@*%2f* /**/-rev/*", "publishing to npm"},
    {"pypi.org *.pypi.org upload.pypi.io pypi.python.org", kUploads, "/**", "publishing to PyPI"},
    {kAny, "POST", "/legacy /**/packages/pypi /**/api/pypi/*", "publishing a Python package"},
    {kAny, "PUT", "/**/api/v1/crates/new", "publishing a crate"},
    {"crates.io", kUploads, "/api/v1/crates/**", "changing a crate"},
    {kAny, "PUT", "/**/v2/**/manifests/*", "publishing a container image"},
    {kAny, kUploads, "/**/api/v1/gems/**", "publishing a gem"},
    {kAny, "PUT", "/**/api/v2/package /**/*.nupkg", "publishing to NuGet"},
    {kAny, "PUT", "/**/*.pom /**/maven-metadata.xml", "publishing to Maven"},
    {kAny, "POST", "/**/api/charts /**/api/*/charts", "publishing a Helm chart"},
    {"nuget.org www.nuget.org nuget.pkg.github.com", kUploads, "/**", "publishing to NuGet"},
    {"*.sonatype.com *.sonatype.org maven.pkg.github.com", "PUT", "/**", "publishing to Maven"},
    {"central.sonatype.com", "POST", "/api/v1/publisher/upload /api/v1/publisher/deployment/*",
     "publishing to Maven"},
    {"uploads.github.com", kUploads, "/**", "adding to a release"},

    // GitLab, on any host. A project's id is one segment, with %2F for its slashes.
    {kAny, kUploads,
     "/**/api/v4/projects/*/merge_requests/*/merge /**/api/v4/projects/*/merge_trains/**",
     "merging a merge request"},
    {kAny, kUploads, "/**/api/v4/projects/*/merge_requests/*/approve", "approving a merge request"},
    {kAny, kUploads,
     "/**/api/v4/projects/*/repository/** /**/api/v4/projects/*/merge_requests/*/rebase",
     "changing a repository's refs"},
    {kAny, kWrites, "/**/api/v4/projects/*/releases/**", "changing a release"},
    {kAny, kUploads, "/**/api/v4/projects/*/packages/**", "publishing a package"},
    {kAny, kUploads,
     "/**/api/v4/projects/*/pipeline /**/api/v4/projects/**/trigger/pipeline "
     "/**/api/v4/projects/*/jobs/*/play /**/api/v4/projects/*/deployments/**",
     "starting a pipeline or a deployment"},
    {kAny, kWrites,
     "/**/api/v4/projects/* /**/api/v4/projects/*/protected_*/** /**/api/v4/projects/*/hooks/** "
     "/**/api/v4/projects/*/members/** /**/api/v4/projects/*/invitations/** "
     "/**/api/v4/projects/*/variables/** /**/api/v4/projects/*/transfer "
     "/**/api/v4/projects/*/*archive /**/api/v4/projects/*/share/** "
     "/**/api/v4/projects/*/*mirror*/** /**/api/v4/projects/*/approval*/** "
     "/**/api/v4/projects/*/push_rule /**/api/v4/projects/*/integrations/** "
     "/**/api/v4/projects/*/services/** /**/api/v4/projects/*/runners/** "
     "/**/api/v4/projects/*/pipeline_schedules/** /**/api/v4/projects/*/export",
     "changing a project's settings"},
    {kAny, kWrites,
     "/**/api/v4/groups/* /**/api/v4/groups/*/members/** /**/api/v4/groups/*/invitations/** "
     "/**/api/v4/groups/*/variables/** /**/api/v4/groups/*/hooks/** /**/api/v4/groups/*/transfer "
     "/**/api/v4/groups/*/share/** /**/api/v4/application/** /**/api/v4/admin/** "
     "/**/api/v4/user/emails",
     "changing a group's or an account's settings"},

    // AWS calls that are named by their path. See also kAwsActions.
    {"email.*.amazonaws.com", "POST", "/v2/email/outbound-*", "sending mail"},
    {"route53.amazonaws.com", "POST", "/*/hostedzone/**", "changing DNS records"},
    {"lambda.*.amazonaws.com", "PUT", "/*/functions/**", "replacing a Lambda function"},

    // Kubernetes, on any host and behind any proxy's prefix.
    {kAny, "GET POST",
     "/**/api/v1/namespaces/*/pods/*/exec /**/api/v1/namespaces/*/pods/*/attach "
     "/**/api/v1/namespaces/*/pods/*/portforward /**/api/v1/nodes/*/proxy/exec/** "
     "/**/api/v1/nodes/*/proxy/attach/** /**/api/v1/nodes/*/proxy/portforward/**",
     "entering a Kubernetes pod"},
    {kAny, kWrites,
     "/**/api/v1/namespaces/** /**/api/v1/nodes/** /**/api/v1/persistentvolumes/** "
     "/**/apis/apps/v*/** /**/apis/batch/v*/** /**/apis/autoscaling/v*/** /**/apis/policy/v*/** "
     "/**/apis/extensions/v*/** /**/apis/*.*/v*/**",
     "a Kubernetes write"},

    // Mail.
    {"gmail.googleapis.com www.googleapis.com", "POST",
     "/**/gmail/*/users/*/messages/send /**/gmail/*/users/*/drafts/send /batch/**", "sending mail"},
    {"graph.microsoft.com", "POST",
     "/**/*sendmail /**/*send /**/*reply /**/*replyall /**/*forward /*/$batch /*/%24batch",
     "sending mail"},
    {"api.sendgrid.com api.eu.sendgrid.com", "POST", "/v3/mail/send /api/mail.send*",
     "sending mail"},
    {"api.mailgun.net api.eu.mailgun.net", "POST", "/v3/*/messages*", "sending mail"},
    {"api.postmarkapp.com api.resend.com", "POST", "/email*/** /broadcasts/*/send", "sending mail"},
    {"mandrillapp.com *.api.mailchimp.com api.mailjet.com", "POST", "/**/send*", "sending mail"},
    {"api.brevo.com api.sendinblue.com", "POST", "/v3/smtp/email /**/send*", "sending mail"},
    {"api.sparkpost.com api.eu.sparkpost.com", "POST", "/api/v1/transmissions", "sending mail"},

    // Chat. Slack and Telegram take a GET too.
    {kSlack, "GET POST",
     "/api/chat.post* /api/chat.schedulemessage /api/chat.update /api/chat.delete* "
     "/api/chat.memessage /api/files.upload /api/files.completeuploadexternal",
     "sending a chat message"},
    {"hooks.slack.com *.webhook.office.com chat.googleapis.com", kUploads, "/**",
     "sending a chat message"},
    {"discord.com *.discord.com discordapp.com", kUploads,
     "/api/**/webhooks/** /api/**/channels/*/messages/**", "sending a chat message"},
    {"api.telegram.org", "GET POST",
     "/bot*/send* /bot*/forward* /bot*/copymessage* /bot*/edit* /bot*/delete*",
     "sending a chat message"},
    {"graph.microsoft.com", "POST", "/**/chats/*/messages /**/channels/*/messages/**",
     "sending a chat message"},
    {"graph.facebook.com", "POST", "/**/messages", "sending a chat message"},
    {kAny, "POST PUT",
     "/_matrix/client/*/rooms/*/send/** /api/v4/posts /api/v1/chat.postmessage "
     "/api/v1/chat.sendmessage",
     "sending a chat message"},
    {"api.twilio.com api.*.twilio.com", "POST", "/**/messages /**/calls",
     "sending a text or making a call"},
    {"api.nexmo.com rest.nexmo.com api*.vonage.com", "POST", "/**",
     "sending a text or making a call"},

    // Payments.
    {"api.stripe.com api.paypal.com api-m.paypal.com api-3t.paypal.com connect.squareup.com "
     "*.adyen.com *.adyenpayments.com *.braintree-api.com *.braintreegateway.com api.mollie.com "
     "api.razorpay.com api.paddle.com api.checkout.com api.gocardless.com api.wise.com "
     "api.transferwise.com api.coinbase.com api.mercury.com",
     kWrites, "/**", "a write at a payment service"},
    {"production.plaid.com", "POST", "/**/transfer/**/create /payment_initiation/**", "a payment"},

    {kAny, "DELETE", "/**", "a DELETE", Effect::Kind::kDelete},
};

// GitHub takes a POST for a PATCH.
constexpr KnownCall kForgeCalls[] = {
    {kAny, kUploads, "/repos/*/*/pulls/*/merge*", "merging a pull request"},
    {kAny, kUploads, "/repos/*/*/merges /repos/*/*/merge-upstream /repos/*/*/pulls/*/update*",
     "merging a branch"},
    {kAny, kUploads, "/repos/*/*/git/refs/** /repos/*/*/contents/** /repos/*/*/branches/*/rename",
     "changing a repository's refs"},
    {kAny, kUploads, "/repos/*/*/pulls/*/reviews/**", "a review, which may approve a pull request"},
    {kAny, kUploads, "/repos/*/*/import/** /repos/*/*/tags /repos/*/*/branches",
     "changing a repository's refs"},
    {kAny, kWrites, "/repos/*/*/releases/**", "changing a release"},
    {kAny, kUploads,
     "/repos/*/*/**/dispatches /repos/*/*/deployments/** "
     "/repos/*/*/actions/runs/*/pending_deployments /repos/*/*/actions/runs/*/approve",
     "starting a workflow or a deployment"},
    {kAny, kWrites,
     "/repos/*/* /repos/*/*/branches/**/protection/** /repos/*/*/branch_protections/** "
     "/repos/*/*/rulesets/** /repos/*/*/collaborators/** /repos/*/*/invitations/** "
     "/repos/*/*/hooks/** /repos/*/*/keys/** /repos/*/*/*/secrets/** "
     "/repos/*/*/actions/variables/** /repos/*/*/actions/permissions/** /repos/*/*/actions/oidc/** "
     "/repos/*/*/environments/** /repos/*/*/pages/** /repos/*/*/transfer /repos/*/*/topics "
     "/repos/*/*/vulnerability-alerts /repos/*/*/automated-security-fixes "
     "/repos/*/*/actions/workflows/*/*able /repos/*/*/actions/runners/** "
     "/repos/*/*/tags/protection/** /repos/*/*/code-scanning/default-setup "
     "/repos/*/*/interaction-limits /repos/*/*/properties/** /repos/*/*/push_mirrors/**",
     "changing a repository's settings"},
    {kAny, kUploads, "/gists/** /user/repos /repos/*/*/generate /repos/*/*/forks",
     "publishing a repository or a gist"},
    {kGitHub, kWrites, "/orgs/** /organizations/** /teams/** /enterprises/** /user /user/email*/**",
     "changing an organisation's or an account's settings"},
};

constexpr AwsActions kAwsActions[] = {
    {kAny,
     "*delete* terminate* destroy* purge* remove* drop* deregister* revoke* disable* detach* "
     "disassociate* deactivate* stop* reboot* release* reset* replace* close* leave* "
     "schedulekeydeletion put*policy attach*policy update*policy purchase*"},
    {"dynamodb", "batchwriteitem transactwriteitems *executestatement executetransaction"},
    {"s3", "acl policy lifecycle versioning replication publicaccessblock"},
    {"cloudformation", "updatestack* executechangeset"},
    {"ecr*", "putimage"},
    {"ssm", "sendcommand startsession"},
    {"ses", "send*"},
    {"email", "send*"},
    {"sns", "publish*"},
};

}  // namespace

std::span<const KnownCall> irreversible_calls() {
  return kCalls;
}

std::span<const KnownCall> irreversible_forge_calls() {
  return kForgeCalls;
}

std::span<const AwsActions> irreversible_aws_actions() {
  return kAwsActions;
}

}  // namespace redoubt::policy::catalogue
