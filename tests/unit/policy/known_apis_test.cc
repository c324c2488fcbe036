#include <random>

#include <gtest/gtest.h>

#include "gateway/examine/examine.h"
#include "policy/catalogue/storage_settings.h"
#include "policy/decide.h"
#include "policy/flags.h"
#include "policy/learner.h"
#include "policy/packed_policy.h"
#include "policy/policy_file.h"
#include "policy/profiles.h"

namespace redoubt::policy {
namespace {

// `line` is "METHOD HOST/PATH". The request carries a brokered secret.
HttpRequest call_of(std::string_view line, net::RequestFacts facts = {}) {
  const Halves words = cut(line, ' ');
  const Halves place = cut(words.after, '/');
  facts.is_examined = true;
  return {.method = std::string(words.before),
          .host = net::HostName::parse(place.before).value(),
          .port = 443,
          .target = net::RequestTarget::parse(concat("/", place.after)).value(),
          .carries_secret = true,
          .facts = std::move(facts)};
}

HttpRequest iam_call(const Strings& actions) {
  return call_of("POST iam.amazonaws.com/",
                 {.aws_service = "iam", .aws_actions = actions, .aws_key_is_brokered = true});
}

HttpRequest mutation_of(const Strings& names, std::string_view place = "api.github.com/graphql") {
  return call_of(concat("POST ", place), {.graphql = {"a GraphQL mutation", names}});
}

Decision under_flags(const PolicyFlags& flags, const HttpRequest& request) {
  const std::string packed = pack_network_policy(parse_policy_flags(flags, {}).value());
  return decide(unpack_network_policy(packed).value(), request);
}

Action when_allowing(const Strings& rules, const HttpRequest& request) {
  return under_flags({.allow = rules}, request).action;
}

TEST(KnownApis, AnOperationThatIsNotKnownToBeHarmlessNeedsItsExactPath) {
  for (const std::string line : {
           "POST slack.com/api/files.delete",
           "GET slack.com/api/files.delete",
           "GET slack.com/api/aMethod.ofNextYear",
           "POST api.github.com/repos/a/b/actions/runs/7/deployment_protection_rule",
           "POST api.github.com/repos/a/b/actions/runs/7/rerun",
           "POST api.github.com/repos/a/b/statuses/abc",
           "POST api.github.com/repos/a/b/a-call-of-next-year",
           "POST git.corp.test/api/v3/repos/a/b/check-runs",
           "POST gitlab.com/api/v4/projects/acme%2Fsite/merge_requests/7/notes",
           "POST lambda.us-east-1.amazonaws.com/2015-03-31/functions/f/policy",
           "POST registry.npmjs.org/-/a-call-of-next-year",
           "POST crates.io/api/v1/trusted_publishing/github_configs",
           "POST compute.googleapis.com/compute/v1/projects/p/global/firewalls",
           "POST api.openai.com/v1/organization/invites",
           "PUT management.azure.com/subscriptions/s/resourcegroups/g",
           "POST api.sendgrid.com/v3/teammates",
       }) {
    const HttpRequest request = call_of(line);
    const std::string whole_host(cut(line, '/').before);
    const Decision decision = under_flags({.allow = {whole_host}}, request);
    EXPECT_EQ(decision.action, Action::kAsk) << line;
    EXPECT_EQ(decision.remedy.str(), concat("--allow '", line, "'"));
    EXPECT_EQ(when_allowing({whole_host + "/**"}, request), Action::kAsk) << line;
    EXPECT_EQ(when_allowing({line}, request), Action::kAllow) << line;
    EXPECT_EQ(under_flags({.allow_irreversible = {whole_host}}, request).action, Action::kAllow);
    const auto saved =
        std::get<NetworkRule>(decision.approval_reasons.at(0).saved_as.value_or(ToolRule()));
    EXPECT_EQ(decide({.rules = {saved}}, request).action, Action::kAllow) << line;
    EXPECT_FALSE(saved.irreversible) << line;
  }
}

TEST(KnownApis, AnExactPathDoesNotAllowWhatIsIrreversible) {
  const std::string line = "PUT api.github.com/repos/a/b/pulls/7/merge";
  EXPECT_EQ(when_allowing({line}, call_of(line)), Action::kAsk);
  const std::string rerun = "POST,DELETE api.github.com/repos/a/b/actions/runs/7/rerun";
  EXPECT_EQ(when_allowing({rerun}, call_of(replace_all(rerun, ",DELETE", ""),
                                           {.method_overrides = {"DELETE"}})),
            Action::kAsk);
}

TEST(KnownApis, AGrantOfNewCredentialsCoversOnlyTheCallThatIssuesThem) {
  const Policy policy = parse_policy(
                            "version = 1\nnetwork.rule = { host = 'iam.amazonaws.com', "
                            "methods = 'POST', new_credentials = 'allow' }",
                            "test", {})
                            .value();
  EXPECT_EQ(decide(policy, iam_call({"CreateAccessKey"})).action, Action::kAllow);
  EXPECT_EQ(decide(policy, iam_call({"AddUserToGroup"})).action, Action::kAsk);
  EXPECT_EQ(decide(policy, iam_call({"CreateAccessKey", "AddUserToGroup"})).action, Action::kAsk);
}

TEST(KnownApis, NoWriteThatABuiltInProfileAllowsAsks) {
  size_t seen = 0;
  for (const Profile& built_in : built_in_profiles()) {
    const std::string name(built_in.name);
    const Policy profile = read_profile(name, {.home = "/home/user"}).value();
    for (const NetworkRule& rule : profile.rules) {
      if (rule.action != Action::kAllow || !contains(rule.methods, "POST")) continue;
      for (const std::string& path : rule.paths) {
        if (path.ends_with("/git-receive-pack")) continue;
        HttpRequest request =
            call_of(replace_all(concat("POST ", rule.host.str(), path), "*", "v1"));
        request.port = rule.ports.at(0);
        EXPECT_EQ(decide(profile, request).action, Action::kAllow) << name << " " << path;
        ++seen;
      }
    }
  }
  EXPECT_GT(seen, 50U);
}

// Under a rule for its method and its whole host.
Action at_allowed_host(const HttpRequest& request) {
  return when_allowing({concat(request.method, " ", request.host.str())}, request);
}

TEST(KnownApisProperty, NoNameMakesAWriteLookHarmless) {
  const Strings writes = {
      "PUT api.github.com/repos/o/r/contents/",
      "POST api.github.com/repos/o/r/git/refs/heads/",
      "PUT git.corp.test/api/v3/repos/o/r/contents/",
      "POST git.corp.test/api/v1/repos/o/r/contents/",
      "PUT gitlab.com/api/v4/projects/7/packages/generic/p/1/",
      "PUT git.corp.test/gitlab/api/v4/projects/7/wikis/",
      "POST gitlab.com/api/v4/projects/7/terraform/state/",
      "POST vault.test/v1/sys/policy/",
      "PUT vault.test/v1/sys/mounts/",
      "PUT registry.npmjs.org/",
      "POST cluster.test/api/v1/namespaces/n/services/s/proxy/",
      "PUT management.azure.com/subscriptions/s/resourcegroups/",
      "POST lambda.us-east-1.amazonaws.com/2017-03-31/tags/",
      "POST storage.googleapis.com/storage/v1/b/b/o/a/copyTo/b/c/o/",
      "POST www.googleapis.com/storage/v1/b/b/o/a/rewriteTo/b/c/o/",
      "POST b.storage.googleapis.com/a/",
      "POST firebasestorage.googleapis.com/v0/b/b/o/",
      "POST firestore.googleapis.com/v1/projects/p/databases/d/documents/c/d/",
      "POST netapp.googleapis.com/v1/projects/p/locations/l/storagePools/s/ontap/"};
  const Strings names = split(
      "api/v4/projects/x/issues api/v4/projects/x/issues/7 api/v4/projects/a%2Fb/labels/l "
      "git-upload-pack git-receive-pack a:get a:list a:batchGetX testIamPermissions graphql "
      "-/npm/v1/security/audits repos/o/r/issues api/v3/repos/o/r/pulls v1/chat/completions "
      "info/lfs/objects/batch upload/storage/v1/b/b/o v2/entries:write token x",
      ' ');
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (const std::string& write : writes) {
    for (const std::string& last : names) {
      const std::string& middle = names[random() % names.size()];
      for (const std::string& line : {write + last, concat(write, middle, "/", last),
                                      write + replace_all(last, "/", "%2F")}) {
        HttpRequest request = call_of(line, {.push = {.is_understood = true}});
        request.carries_secret = false;
        EXPECT_EQ(at_allowed_host(request), Action::kAsk) << line;
      }
    }
  }
  const std::string topic = "POST pubsub.googleapis.com/v1/projects/p/topics/";
  EXPECT_EQ(at_allowed_host(call_of(topic + "a:get:setIamPolicy")), Action::kAsk);
  EXPECT_EQ(at_allowed_host(call_of(topic + "a:b:getIamPolicy")), Action::kAllow);
}

TEST(KnownApis, EverydayRequestsPassUnderARuleForTheHost) {
  for (const char* line : {
           "POST git.corp.test/tools/gitlab/api/v4/projects/a%2Fb/issues",
           "PUT gitlab.com/api/v4/projects/7/issues/8",
           "POST gitlab.com/a/b.git/git-upload-pack",
           "POST firestore.googleapis.com/v1/projects/p/databases/d/documents/c/d:runQuery",
           "POST oauth2.googleapis.com/token",
           "POST sts.googleapis.com/v1/token",
           "POST api.openai.com/v1/traces/ingest",
           "POST nexus.test/repository/npm/-/npm/v1/security/advisories/bulk",
           "POST jfrog.test/artifactory/api/npm/all/-/npm/v1/security/audits/quick",
           "POST npm.pkg.github.com/acme/-/npm/v1/security/advisories/bulk",
           "POST gitlab.com/api/v4/projects/a%2Fb/packages/npm/-/npm/v1/security/advisories/bulk",
       }) {
    HttpRequest request = call_of(line);
    request.carries_secret = false;
    EXPECT_EQ(when_allowing({request.host.str()}, request), Action::kAllow) << line;
  }
  EXPECT_EQ(at_allowed_host(call_of("POST oauth2.googleapis.com/token")), Action::kDeny);
}

TEST(KnownApis, AnUploadThatSharesOrLocksItsObjectAsks) {
  const auto upload = [](const std::string& line, const char* name = "a", const char* value = "") {
    net::Headers headers;
    headers.add(name, value);
    return at_allowed_host(
        call_of(line, {.aws_service = has_text(line, "amazonaws") ? "s3" : "",
                       .storage_settings = catalogue::settings_in_headers(headers)}));
  };
  const std::string amazon = "PUT b.s3.amazonaws.com/key";
  const std::string google = "POST storage.googleapis.com/upload/storage/v1/b/b/o";
  for (const char* acl : {"public-read", "authenticated-read", "private, public-read"}) {
    EXPECT_EQ(upload(amazon, "X-Amz-Acl", acl), Action::kAsk) << acl;
    EXPECT_EQ(upload(google, "x-goog-acl", acl), Action::kAsk) << acl;
  }
  for (const char* acl : {"private", "bucket-owner-full-control"}) {
    EXPECT_EQ(upload(amazon, "x-amz-acl", acl), Action::kAllow) << acl;
    EXPECT_EQ(upload(google, "x-goog-acl", acl), Action::kAllow) << acl;
  }
  EXPECT_EQ(upload(amazon, "x-amz-grant-read", "id=1"), Action::kAsk);
  EXPECT_EQ(upload(amazon, "x-amz-object-lock-mode", "COMPLIANCE"), Action::kAsk);
  EXPECT_EQ(upload(amazon + "?x-amz-%61cl=public-read"), Action::kAsk);
  EXPECT_EQ(upload(google + "?predefinedAcl=publicRead"), Action::kAsk);
  EXPECT_EQ(upload(google + "?predefinedAcl=bucketOwnerFullControl"), Action::kAllow);
}

TEST(KnownApis, SecretsAreRefusedInGraphQlAndUnderAPrefix) {
  const PolicyFlags flags{.allow_irreversible = {"gitlab.com"}};
  const auto ask = [&](std::string_view field, const char* type = "application/json") {
    HttpRequest request = call_of("POST gitlab.com/api/graphql");
    net::MessageHead head{.method = "POST", .target = "/api/graphql"};
    head.headers.add("Content-Type", type);
    const std::string body = concat(R"({"query":"{ project { a: )", field, R"( { b } } }"})");
    for (const net::Examination examination :
         needed_examinations(parse_policy_flags(flags, {}).value(), request))
      gateway::examine_body(examination, head, body, true, request.facts);
    return under_flags(flags, request).action;
  };
  EXPECT_EQ(ask("issues"), Action::kAllow);
  EXPECT_EQ(ask("issues", "text/plain"), Action::kDeny);
  for (const char* field : {"ciVariables", "pipelineTriggers", R"(ci\u0056ariables)"})
    EXPECT_EQ(ask(field), Action::kDeny) << field;
  for (const char* line : {"GET git.corp.test/lab/api/graphql?query=%7Bci%56ariables%7D",
                           "GET rancher.test/k8s/clusters/c/api/v1/secrets",
                           "POST git.corp.test/lab/api/v4/user/keys"})
    EXPECT_EQ(at_allowed_host(call_of(line)), Action::kDeny) << line;
  EXPECT_EQ(at_allowed_host(call_of("GET gitlab.com/api/graphql?query=%7Bid%7D")), Action::kAllow);
}

TEST(Operations, AnAwsActionIsAllowedByItsNameAndNoOtherWithIt) {
  const HttpRequest request = iam_call({"AddUserToGroup"});
  const Decision decision = under_flags({.allow = {"POST iam.amazonaws.com/."}}, request);
  EXPECT_EQ(decision.action, Action::kAsk);
  EXPECT_EQ(decision.remedy.str(), "--allow 'POST iam.amazonaws.com/ AddUserToGroup'");
  const Strings rules = {"POST iam.amazonaws.com/ AddUserToGroup DeleteUser"};
  EXPECT_EQ(when_allowing(rules, request), Action::kAllow);
  EXPECT_EQ(when_allowing(rules, iam_call({"DeleteUser"})), Action::kAsk);
  EXPECT_EQ(when_allowing(rules, iam_call({"CreateUser"})), Action::kDeny);
  EXPECT_EQ(when_allowing(rules, iam_call({"AddUserToGroup", "CreateUser"})), Action::kDeny);
  EXPECT_EQ(when_allowing(rules, iam_call({})), Action::kDeny);
  EXPECT_NE(decision.approval_reasons.at(0).grant,
            under_flags({.allow = {"iam.amazonaws.com"}}, iam_call({"CreateUser"}))
                .approval_reasons.at(0)
                .grant);
}

TEST(Operations, OneKindOfNameCannotStandInForAnother) {
  const PolicyFlags flags{
      .allow_irreversible = {"POST a.test/ Allowed", "POST a.test/graphql Allowed"}};
  EXPECT_EQ(under_flags(flags, mutation_of({"Allowed"}, "a.test/graphql")).action, Action::kAllow);
  HttpRequest unnamed = mutation_of({}, "a.test/graphql");
  unnamed.facts.aws_service = "ec2";
  unnamed.facts.aws_actions = {"Allowed"};
  EXPECT_EQ(under_flags(flags, unnamed).action, Action::kDeny);
  HttpRequest decoy = mutation_of({"Allowed"}, "a.test/");
  decoy.facts.aws_service = "ec2";
  decoy.facts.aws_actions = {"TerminateInstances"};
  EXPECT_EQ(under_flags(flags, decoy).action, Action::kDeny);
}

TEST(Operations, AHarmlessMutationPassesWhereItsRestTwinDoes) {
  const HttpRequest create = mutation_of({"createPullRequest"});
  const std::string queries = "POST api.github.com/graphql";
  EXPECT_EQ(when_allowing({"POST api.github.com"}, create), Action::kAllow);
  EXPECT_EQ(when_allowing({queries, queries + " createPullRequest"}, create), Action::kAllow);
  EXPECT_EQ(when_allowing({queries}, create), Action::kAsk);
  EXPECT_EQ(when_allowing({queries, "api.github.com"}, create), Action::kAsk);
  for (const HttpRequest& request :
       {mutation_of({"createPullRequest", "mergePullRequest"}), mutation_of({}),
        mutation_of({"createIssue"}, "api.github.com/repos/a/b/statuses/c"),
        mutation_of({"createIssue"}, "api.github.com/a/b%2F..%2F..%2Fgraphql"),
        mutation_of({"createIssue"}, "shop.test/graphql")}) {
    EXPECT_EQ(when_allowing({"POST " + request.host.str()}, request), Action::kAsk)
        << request.target.str();
  }
}

TEST(Operations, ARestrictionAlsoCoversWhatCannotBeRead) {
  const Policy policy = parse_policy(R"(version = 1
      [[network.rule]]
      host = "api.github.com"
      irreversible = "allow"
      [[network.rule]]
      host = "api.github.com"
      paths = ["/graphql"]
      operations = ["deleteRef"]
      action = "deny")",
                                     "test", {})
                            .value();
  EXPECT_EQ(decide(policy, mutation_of({"createRef"})).action, Action::kAllow);
  EXPECT_EQ(decide(policy, mutation_of({"createRef", "deleteRef"})).action, Action::kDeny);
  EXPECT_EQ(decide(policy, mutation_of({})).action, Action::kDeny);
  EXPECT_TRUE(contains(needed_examinations(policy, call_of("POST api.github.com/graphql")),
                       net::Examination::kGraphQl));
}

TEST(Operations, MistakesAreExplained) {
  const auto message = [](const char* flag) { return parse_rule_flag(flag).error().message; };
  EXPECT_EQ(message("POST a.test/ iam:PutItem"), "'iam:PutItem' is not the name of an operation");
  EXPECT_EQ(message("a.test/x GET"), "its method comes after its host");
  const auto policy = parse_policy(
      "version = 1\n[[network.rule]]\nhost = 'a.test'\noperations = ['a']", "test", {});
  EXPECT_TRUE(has_text(policy.error().message, "'operations' needs 'paths'"));
}

TEST(Operations, ALearnedRuleNamesThem) {
  PolicyLearner learner;
  learner.take(JsonValue::parse(R"({"type":"net.request","host":"iam.amazonaws.com","port":443,
      "method":"POST","path":"/","verdict":"allow","operations":["AddUserToGroup"]})")
                   .value());
  const Policy learned = parse_policy(learner.policy_text(), "test", {}).value();
  EXPECT_EQ(decide(learned, iam_call({"AddUserToGroup"})).action, Action::kAllow);
  EXPECT_EQ(decide(learned, iam_call({"CreateUser"})).action, Action::kDeny);
}

TEST(Remedies, EachNamesTheMethodAndThePath) {
  const auto remedy = [](const char* line) { return decide({}, call_of(line)).remedy.str(); };
  EXPECT_EQ(remedy("GET a.test/docs/x?q=1"), "--allow 'GET a.test/docs/x'");
  EXPECT_EQ(remedy("DELETE a.test/"), "--allow-irreversible 'DELETE a.test/.'");
  EXPECT_EQ(remedy("DELETE a.test/a%2Fb"), "--allow-irreversible 'DELETE a.test/a%2Fb'");
  EXPECT_FALSE(decide({}, call_of("DELETE a.test/*")).remedy.is_rule_flag());
  EXPECT_EQ(when_allowing({"GET a.test/."}, call_of("GET a.test/")), Action::kAllow);
  EXPECT_EQ(when_allowing({"GET a.test/."}, call_of("GET a.test/x")), Action::kDeny);
  EXPECT_EQ(when_allowing({"GET a.test/a%2Fb"}, call_of("GET a.test/a/b")), Action::kDeny);
}

}  // namespace
}  // namespace redoubt::policy
