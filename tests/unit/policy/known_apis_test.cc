#include <gtest/gtest.h>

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
