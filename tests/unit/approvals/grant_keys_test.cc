#include <gtest/gtest.h>

#include "approvals/approvals.h"
#include "base/file.h"
#include "policy/explain.h"
#include "policy/flow.h"
#include "policy/policy_file.h"
#include "policy/tools.h"
#include "support/temporary_directory.h"

namespace redoubt::approvals {
namespace {

using policy::Scope;

class GrantKeys : public testing::Test {
 protected:
  GrantKeys() {
    approvals_.add_asker([] {});
  }

  void set_policy(std::string_view text) {
    policy_ = policy::parse_policy(text, "test", saved_.paths).value();
  }
  policy::Decision decide(const std::string& method, const std::string& url,
                          const Strings& refs = {}) const {
    return policy::explain(policy_, {.method = method, .url = url, .refs = refs}, {}).value();
  }
  policy::Decision decide_call(const std::string& tool) const {
    return policy::decide_tool(policy_, "files", tool, policy::Action::kAsk);
  }
  // Whether it waits for an answer.
  bool ask(const policy::Decision& decision, Subject subject = {}) {
    return approvals_.ask({.subject = std::move(subject),
                           .summary = "the same words",
                           .approval_reasons = decision.approval_reasons},
                          [](const ApprovalResult&) {}) != 0;
  }
  void answer(Scope scope) {
    ASSERT_TRUE(approvals_.answer(approvals_.open_questions().at(0).id, {scope, "test"}));
  }

  void expect_apart(const policy::Decision& approved, const policy::Decision& other) {
    ASSERT_TRUE(ask(approved));
    const std::string words = approvals_.open_questions().at(0).grant;
    answer(Scope::kRun);
    EXPECT_FALSE(ask(approved));
    ASSERT_TRUE(ask(other));
    EXPECT_EQ(approvals_.open_questions().at(0).grant, words);
  }

  TemporaryDirectory directory_;
  EventLoop loop_;
  policy::Policy policy_;
  policy::SavedGrants saved_{directory_.path_of("policy.toml"), {.project = "/project"}};
  Approvals approvals_{{loop_, policy_, saved_, "sandbox",
                        [](std::string_view, const auto&) { return true; },
                        [](std::string text) { return text; }}};
};

TEST_F(GrantKeys, ARequestApprovedOnPort443IsAskedAgainOnPort80) {
  set_policy(R"(network.rule = [{ host = "api.test", action = "ask" }])");
  expect_apart(decide("POST", "https://api.test/send"), decide("POST", "http://api.test/send"));
}

TEST_F(GrantKeys, APushApprovedOnPort443IsAskedAgainOnPort80) {
  set_policy(R"(network.rule = [{ host = "git.test" }])");
  expect_apart(decide("POST", "https://git.test/r.git/git-receive-pack", {"refs/heads/main"}),
               decide("POST", "http://git.test/r.git/git-receive-pack", {"refs/heads/main"}));
}

TEST_F(GrantKeys, TwoRefsAreNotOneRefWithASpace) {
  const auto pushing = [](const Strings& refs) {
    const policy::PushGrant grant{{"git.test", 443}, "/r.git", refs};
    return policy::Decision{.approval_reasons = {{.grant = grant}}};
  };
  expect_apart(pushing({"a", "b"}), pushing({"a b"}));
}

TEST_F(GrantKeys, QuestionsMergeByTheirSubjectAndNotByTheirSummary) {
  const policy::Decision decision = decide_call("erase");
  EXPECT_TRUE(ask(decision, {.tools = {"a", "b"}}));
  EXPECT_TRUE(ask(decision, {.tools = {"a", "b"}}));
  EXPECT_EQ(approvals_.open_questions().size(), 1U);
  EXPECT_TRUE(ask(decision, {.tools = {"a, b"}}));
  EXPECT_TRUE(ask(decision, {.tools = {"ab", ""}}));
  EXPECT_EQ(approvals_.open_questions().size(), 3U);
}

TEST_F(GrantKeys, ThreeDenialsSilenceOnlyTheActionThatWasDenied) {
  const policy::Decision decision = decide_call("erase");
  for (int denial = 0; denial < 3; ++denial) {
    ASSERT_TRUE(ask(decision, {.server = {"api.test", 80}}));
    answer(Scope::kNone);
  }
  EXPECT_FALSE(ask(decision, {.server = {"api.test", 80}}));
  EXPECT_TRUE(ask(decision, {.server = {"api.test", 443}}));
}

TEST_F(GrantKeys, AlwaysSavesEachRuleOnce) {
  policy::Decision decision = decide("GET", "https://api.test/");
  decision.tighten(decide("HEAD", "https://api.test/"));
  decision.tighten(decide_call("erase"));
  ASSERT_TRUE(ask(decision));
  EXPECT_EQ(approvals_.open_questions().at(0).grant,
            "requests to api.test:443, and calls of \"erase\" at files");
  answer(Scope::kAlways);
  EXPECT_EQ(read_file(saved_.file).value(), R"(version = 1

[[project]]
path = "/project"

[[project.network.rule]]
host = "api.test"
ports = [443]

[[project.tool]]
server = "files"
name = "erase"
action = "allow"
)");
}

TEST(RefusalText, MentionsUpdateOnlyForAFlagThatAddsARule) {
  using policy::Remedy;
  const auto mentions_update = [](Remedy remedy) {
    return has_text(policy::refusal_text({.remedy = std::move(remedy)}), "redoubt update");
  };
  EXPECT_TRUE(mentions_update({Remedy::Kind::kAllow, "api.test"}));
  EXPECT_FALSE(mentions_update({.text = "--allow api.test, by somebody else"}));
}

}  // namespace
}  // namespace redoubt::approvals
