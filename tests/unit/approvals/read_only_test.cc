#include <gtest/gtest.h>

#include "approvals/approvals.h"
#include "base/file.h"
#include "policy/decide.h"
#include "policy/policy_file.h"
#include "support/error_text.h"
#include "support/temporary_directory.h"

namespace redoubt::approvals {
namespace {

class ReadOnlyAnswer : public testing::Test {
 protected:
  struct Request {
    Strings methods;  // its own, and its overrides
    bool is_websocket = false;
  };

  ReadOnlyAnswer() { approvals_.note_asker(true); }

  policy::Decision decide(const Request& request) const {
    return policy::decide(
        policy_, policy::HttpRequest{.method = request.methods[0],
                                     .host = net::HostName::parse("docs.test").value(),
                                     .port = 443,
                                     .target = net::RequestTarget::parse("/page").value(),
                                     .facts = {.method_overrides = {request.methods.begin() + 1,
                                                                    request.methods.end()},
                                               .is_websocket = request.is_websocket}});
  }
  // Whether it waits for an answer.
  bool ask(const Request& request) {
    return approvals_.ask(
               {.subject = {.is_websocket = request.is_websocket, .methods = request.methods},
                .summary = request.methods[0],
                .approval_reasons = decide(request).approval_reasons},
               [](const ApprovalResult&) {}) != 0;
  }
  OpenQuestion shown() const { return approvals_.open_questions().at(0); }
  Result<> answer(policy::Scope scope, bool is_read_only) {
    return approvals_.answer(shown().id, {scope, "test", "", is_read_only});
  }
  static std::vector<Request> other_than_reads() {
    return {{{"POST"}}, {{"PUT"}}, {{"GET", "POST"}}, {{"GET"}, true}};
  }

  TemporaryDirectory directory_;
  EventLoop loop_;
  policy::Policy policy_;
  policy::SavedGrants saved_{directory_.path_of("policy.toml"), {.project = "/project"}};
  Approvals approvals_{{loop_, policy_, saved_, "sandbox",
                        [](std::string_view, const auto&) { return true; },
                        [](std::string text) { return text; }}};
};

TEST_F(ReadOnlyAnswer, IsOfferedAndTakenOnlyForARead) {
  for (const Request& request : other_than_reads()) {
    ASSERT_TRUE(ask(request));
    EXPECT_EQ(shown().read_only_grant + shown().read_only_saves, "");
    for (const policy::Scope scope : {policy::Scope::kOnce, policy::Scope::kAlways})
      EXPECT_PRED2(has_text, error_text(answer(scope, true)), "only a GET or a HEAD");
    ASSERT_TRUE(answer(policy::Scope::kOnce, false));
  }
  EXPECT_FALSE(file_status(saved_.file));
}

TEST_F(ReadOnlyAnswer, LetsReadsThroughForTheRunAndAsksAboutTheRest) {
  ASSERT_TRUE(ask({{"GET"}}) && ask({{"POST"}}) && ask({{"HEAD"}}));
  ASSERT_TRUE(answer(policy::Scope::kRun, true));
  EXPECT_EQ(shown().summary, "POST");
  EXPECT_EQ(shown().waiting, 1U);
  EXPECT_FALSE(ask({{"GET"}}) || ask({{"HEAD"}}));
  for (const Request& request : other_than_reads()) EXPECT_TRUE(ask(request));
}

TEST_F(ReadOnlyAnswer, SavesWhatWasShownWhichAllowsReadsAndAsksAboutTheRest) {
  ASSERT_TRUE(ask({{"GET"}}));
  const OpenQuestion question = shown();
  ASSERT_TRUE(answer(policy::Scope::kAlways, true));
  const std::string text = read_file(saved_.file).value();
  EXPECT_EQ(text, "version = 1\n\n" + question.read_only_saves);

  policy_ = policy::parse_policy(text, "saved", saved_.paths).value();
  EXPECT_EQ(decide({{"GET"}}).action, policy::Action::kAllow);
  EXPECT_EQ(decide({{"HEAD"}}).action, policy::Action::kAllow);
  for (const Request& request : other_than_reads())
    EXPECT_EQ(decide(request).action, policy::Action::kAsk);

  policy_ = policy::parse_policy(question.saves, "saved", saved_.paths).value();
  for (const Request& request : other_than_reads())
    EXPECT_EQ(decide(request).action, policy::Action::kAllow);
}

}  // namespace
}  // namespace redoubt::approvals
