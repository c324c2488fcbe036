#include <gtest/gtest.h>

#include "policy/decide.h"
#include "policy/learner.h"
#include "policy/policy_file.h"
#include "policy/rule_text.h"

namespace redoubt::policy {
namespace {

using enum Action;

// `line` is "METHOD HOST/PATH". A rule allows the host, and names no method.
Action verdict_on(std::string_view line, bool with_secret, const net::RequestFacts& facts = {}) {
  const Halves words = cut(line, ' ');
  const Halves place = cut(words.after, '/');
  const HttpRequest request{.method = std::string(words.before),
                            .host = net::HostName::parse(place.before).value(),
                            .port = 443,
                            .target = net::RequestTarget::parse(concat("/", place.after)).value(),
                            .carries_secret = with_secret,
                            .facts = facts};
  return decide({.rules = {rule_for_host(request.host, 443)}}, request).action;
}

TEST(Catalogue, WhatCannotBeUndoneAsksEvenWithoutASecret) {
  for (const char* line : {
           "DELETE any.test/x",
           "POST any.test/a/b.git/git-receive-pack",
           "PUT registry.npmjs.org/left-pad",
           "PUT npm.corp.test/@acme%2ftool",
           "POST upload.pypi.org/legacy/",
           "POST registry.npmjs.org/-/stage/package/left-pad",
           "POST npm.corp.test/repository/npm/-/stage/7/approve",
           "PUT maven.corp.test/releases/com/acme/tool/1/tool-1.pom",
           "PUT nuget.corp.test/api/v2/package",
           "POST gems.corp.test/api/v1/gems",
           "POST gitlab.com/api/v4/projects/acme%2Fservices%2Fapi/hooks",
           "POST gitlab.com/api/v4/projects/7%2Fhooks%2F1/merge_requests",
           "POST gitlab.com/api/v4/projects/a%2F..%2F7%2Fhooks/merge_requests",
           "POST gitlab.com/api/v4/projects/a%2Fb/x%2F..%2Fhooks%2F1/merge_requests",
           "PUT crates.io/api/v1/crates/new",
           "PUT ghcr.io/v2/acme/site/manifests/latest",
           "PUT api.github.com/repos/a/b/pulls/7/merge",
           "PUT api.github.com/repositories/12/pulls/7/merge",
           "PUT api.github.com/Repos/a/b/pulls/7/MERGE/",
           "PUT api.github.com/repos/a/b/pulls/7%2Fmerge",
           "PUT git.corp.test/api/v3/repos/a/b/pulls/7/merge",
           "POST git.corp.test/api/v1/repos/a/b/releases",
           "POST api.github.com/repos/a/b/pulls/7/reviews",
           "PUT api.github.com/repos/a/b/actions/workflows/ci.yml/disable",
           "PATCH api.github.com/repos/a/b",
           "PATCH api.github.com/repos/a/b/git/refs/heads/main",
           "PUT api.github.com/repos/a/b/branches/release/1/protection",
           "PUT api.github.com/orgs/a/memberships/b",
           "PUT gitlab.com/api/v4/projects/a%2Fb/merge_requests/7/merge.json",
           "POST gitlab.com/api/v4/projects/7/releases",
           "PUT gitlab.com/api/v4/projects/7",
           "POST cluster.test/api/v1/namespaces/prod/pods",
           "PATCH cluster.test/apis/apps/v1/namespaces/prod/deployments/web",
           "PUT cluster.test/k8s/clusters/c/apis/rbac.authorization.k8s.io/v1/clusterroles/x",
           "GET cluster.test/api/v1/namespaces/prod/pods/web/exec?command=sh",
           "POST api.sendgrid.com/v3/mail/send",
           "POST gmail.googleapis.com/gmail/v1/users/me/messages/send",
           "POST graph.microsoft.com/v1.0/me/sendMail",
           "GET slack.com/api/chat.postMessage?text=a",
           "POST hooks.slack.com/services/a/b/c",
           "POST discord.com/api/v10/channels/1/messages",
           "POST api.telegram.org/bot1:a/sendMessage",
           "POST api.twilio.com/2010-04-01/Accounts/a/Messages.json",
           "POST api.stripe.com/v1/payment_intents",
       }) {
    EXPECT_EQ(verdict_on(line, false), kAsk) << line;
  }
}

TEST(Catalogue, OrdinaryWritesDoNotAsk) {
  for (const char* line : {
           "POST api.github.com/repos/a/b/pulls",
           "POST api.github.com/repos/a/b/issues/7/comments",
           "POST gitlab.com/api/v4/projects/7/merge_requests",
           "POST any.test/api/v1/items",
           "POST gitlab.com/api/v4/projects/acme%2Fservices%2Fapi/merge_requests",
           "POST gitlab.com/api/v4/projects/acme%2Fhooks/issues/7/notes",
       }) {
    EXPECT_EQ(verdict_on(line, false), kAllow) << line;
    EXPECT_EQ(verdict_on(line, true), kAsk) << line;
  }
}

TEST(Catalogue, ReadsFetchesAndModelCallsNeverAsk) {
  for (const char* line : {
           "GET api.github.com/repos/a/b/pulls/7/merge",
           "GET cluster.test/api/v1/namespaces/prod/pods",
           "GET api.stripe.com/v1/charges",
           "POST slack.com/api/conversations.history",
           "POST pubsub.googleapis.com/google.pubsub.v1.Publisher/ListTopics",
           "POST api.github.com/graphql",
           "POST github.com/a/b.git/info/lfs/objects/batch",
           "POST github.com/a/b.git/git-upload-pack",
           "POST api.anthropic.com/v1/messages?beta=true",
           "POST api.openai.com/v1/responses",
           "POST models.corp.test/v1/chat/completions",
           "POST generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent",
           "POST registry.npmjs.org/-/npm/v1/security/advisories/bulk",
           "POST cluster.test/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
       }) {
    EXPECT_EQ(verdict_on(line, true), kAllow) << line;
  }
}

TEST(Catalogue, AWriteCannotPassForARead) {
  EXPECT_EQ(verdict_on("POST any.test/", true, {.aws_service = "ec2", .aws_actions = {"GetX"}}),
            kAsk);
  const net::RequestFacts probe{.push = {.is_understood = true}};
  EXPECT_EQ(verdict_on("POST any.test/a/git-receive-pack", true, probe), kAllow);
  EXPECT_EQ(verdict_on("POST any.test/a/git-receive-pack.json", true, probe), kAsk);
  EXPECT_EQ(verdict_on("POST sms.test/v1/messages", true), kAsk);
  EXPECT_EQ(verdict_on("POST any.test/files/x/v1/chat/completions", true), kAsk);
  EXPECT_EQ(verdict_on("POST api.anthropic.com/v1/files%2F..%2Fmessages", true), kAsk);
  EXPECT_EQ(verdict_on("POST any.test/x/git-upload-pack", true, {.finding = "not git's"}), kAsk);
  EXPECT_EQ(verdict_on("POST api.openai.com/v1/responses", true, {.method_overrides = {"DELETE"}}),
            kAsk);
}

TEST(Catalogue, ATokenExchangeIsRefusedWithABrokeredSecret) {
  for (const char* line : {
           "POST gitlab.com/api/v4/user/runners",
           "POST gitlab.com/api/v4/projects/acme%2Fsite/runners/reset_registration_token",
           "POST gitlab.com/api/v4/projects/acme%2Fsite/triggers",
           "GET gitlab.com/api/v4/projects/7/triggers",
           "POST slack.com/api/oauth.v2.access",
           "GET slack.com/api/oauth.v2.access",
           "POST registry.npmjs.org/-/npm/v1/oidc/token/exchange/package/@acme%2ftool",
           "POST crates.io/api/v1/trusted_publishing/tokens",
           "GET rubygems.org/api/v1/api_key.json",
           "POST secretmanager.googleapis.com/google.cloud.secretmanager.v1.S/AccessSecretVersion",
       }) {
    EXPECT_EQ(verdict_on(line, true), kDeny) << line;
    EXPECT_NE(verdict_on(line, false), kDeny) << line;
  }
  for (const auto& [service, action] : {std::pair{"ssm", "GetAccessToken"},
                                        {"lightsail", "GetInstanceAccessDetails"},
                                        {"next-year", "GetClusterCredentials"}}) {
    EXPECT_EQ(
        verdict_on("POST aws.test/", true,
                   {.aws_service = service, .aws_actions = {action}, .aws_key_is_brokered = true}),
        kDeny)
        << action;
  }
}

TEST(Catalogue, OnlyTheEndOfAnMcpSessionIsAHarmlessDelete) {
  EXPECT_EQ(verdict_on("DELETE mcp.test/mcp", true, {.ends_mcp_session = true}), kAllow);
  EXPECT_EQ(verdict_on("DELETE mcp.test/mcp", true), kAsk);
  EXPECT_EQ(verdict_on("DELETE api.github.com/repos/a/b", true, {.ends_mcp_session = true}), kAsk);
}

TEST(Catalogue, AwsIsJudgedByTheAction) {
  const auto at_aws = [](const char* line, const char* service, const Strings& actions,
                         bool with_secret) {
    return verdict_on(
        line, with_secret,
        {.aws_service = service, .aws_actions = actions, .aws_key_is_brokered = with_secret});
  };
  EXPECT_EQ(at_aws("POST aws.test/", "ec2", {"DescribeInstances"}, true), kAllow);
  EXPECT_EQ(at_aws("POST aws.test/", "ec2", {"CreateTags"}, false), kAsk);
  EXPECT_EQ(at_aws("PUT aws.test/key", "s3", {}, false), kAllow);
  EXPECT_EQ(at_aws("GET aws.test/", "ec2", {"TerminateInstances"}, false), kAsk);
  EXPECT_EQ(at_aws("POST aws.test/", "dynamodb", {"GetItem", "DeleteTable"}, false), kAsk);
  EXPECT_EQ(at_aws("POST aws.test/", "ec2", {}, false), kAsk);
  EXPECT_EQ(at_aws("POST aws.test/v1/submitjob", "batch", {}, false), kAsk);
  EXPECT_EQ(at_aws("POST aws.test/v1/listjobs", "batch", {}, true), kAllow);
  EXPECT_EQ(at_aws("POST aws.test/v1/listjobs", "batch", {"RunInstances"}, true), kAsk);
  EXPECT_EQ(at_aws("GET aws.test/x", "ec2", {"RunInstances"}, true), kAsk);
  EXPECT_EQ(at_aws("PUT aws.test/bucket?website", "s3", {}, false), kAsk);
  EXPECT_EQ(at_aws("POST a.execute-api.us-east-1.amazonaws.com/orders", "execute-api", {}, false),
            kAllow);
  EXPECT_EQ(at_aws("POST a.execute-api.us-east-1.amazonaws.com/", "execute-api", {"GetX"}, true),
            kAsk);
  EXPECT_EQ(verdict_on("GET iam.amazonaws.com/?Action=AddUserToGroup&X-Amz-Signature=0", false),
            kAsk);
  EXPECT_EQ(verdict_on("GET iam.amazonaws.com/?Action=ListUsers&X-Amz-Signature=0", false), kAllow);
  EXPECT_EQ(verdict_on("PUT bucket.s3.us-east-1.amazonaws.com/key?X-Amz-Signature=0", false),
            kAllow);
  EXPECT_EQ(at_aws("POST aws.test/v1/terminatejob", "batch", {}, false), kAsk);
  EXPECT_EQ(at_aws("POST aws.test/", "ecr", {"PutImage"}, false), kAsk);
  EXPECT_EQ(at_aws("POST aws.test/?delete", "s3", {}, false), kAsk);
  EXPECT_EQ(at_aws("POST aws.test/functions/f/invocations", "lambda", {"ListFunctions"}, true),
            kAsk);
}

TEST(PolicyLearner, OnlyDirectoriesWithManyPathsBecomePatterns) {
  std::set<std::string> paths = {"/a", "/b/c"};
  EXPECT_EQ(cover_paths(paths), (Strings{"/a", "/b/c"}));
  for (int page = 0; page < 30; ++page) paths.insert(concat("/b/pages/", page));
  EXPECT_EQ(cover_paths(paths), (Strings{"/a", "/b/c", "/b/pages/**"}));
}

TEST(PolicyLearner, AWriteWithSeveralReadingsIsLearnedOnlyAsItWasSent) {
  const auto learns = [](const char* method, const char* path) {
    JsonObject record;
    record.text("type", "net.request").text("host", "a.test").number("port", 443);
    record.text("method", method).text("path", path).text("verdict", "allow");
    PolicyLearner learner;
    learner.take(JsonValue::parse(record.str()).value());
    return parse_policy(learner.policy_text(), "test", {}).value().rules.at(0).paths;
  };
  EXPECT_EQ(learns("POST", "/notes"), Strings{"/notes"});
  EXPECT_EQ(learns("GET", "/@acme%2Ftool"), (Strings{"/@acme%2Ftool", "/@acme/tool"}));
  EXPECT_EQ(learns("POST", "/notes%2F..%2Fadmin"), Strings{"/notes%2F..%2Fadmin"});
}

TEST(Readings, TwiceEscapedDotsAreANameOrAStepButNeverLeftAsDots) {
  EXPECT_EQ(net::RequestTarget::parse("/a/%252E%2E/b").value().readings(),
            (Strings{"/a/%252E./b", "/a/%2E%2E/b", "/b"}));
}

TEST(RuleText, TheNarrowestRuleSpellsThePathAsItWasSent) {
  HttpRequest request{.host = net::HostName::parse("a.test").value(), .port = 443};
  request.target = net::RequestTarget::parse("/notes").value();
  EXPECT_TRUE(narrowest_rule(request, "DELETE"));
  request.target = net::RequestTarget::parse("/notes%2F..%2Fadmin").value();
  EXPECT_EQ(narrowest_rule(request, "DELETE")
                .value_or(NetworkRule{.host = HostPattern(request.host)})
                .paths,
            Strings{"/notes%2F..%2Fadmin"});
  request.target = net::RequestTarget::parse("/notes/*").value();
  EXPECT_FALSE(narrowest_rule(request, "DELETE"));
}

TEST(RuleText, AnyNameReadsBackAsItself) {
  const std::string name = "a\"\\\n\x7f\xe2\x80\xae[[secret]] \xc3\xa9";
  EXPECT_EQ(parse_policy(tool_toml({.name = name}), "test", {}).value().tools.at(0).name, name);
}

}  // namespace
}  // namespace redoubt::policy
