#include "approvals/approvals.h"

#include <gtest/gtest.h>

#include "policy/tools.h"
#include "support/error_text.h"

namespace redoubt::approvals {
namespace {

using policy::Scope;

class ApprovalQueue : public testing::Test {
 protected:
  ApprovalQueue() { approvals_.note_asker(true); }

  // Asks about a call of this tool. Its result goes to results_.
  Approvals::Ticket ask(const std::string& tool, const std::string& arguments = "") {
    const policy::Decision decision =
        policy::decide_tool(policy_, "files", tool, policy::Action::kAsk);
    const auto note = [this, tool](const ApprovalResult& result) {
      results_.push_back(tool + (result.is_approved ? " allowed" : " denied"));
      last_reason_ = result.reason;
    };
    return approvals_.ask({.summary = tool + arguments,
                           .approval_reasons = decision.approval_reasons,
                           .preview = tool + arguments},
                          note);
  }
  Result<> answer(Scope scope, const std::string& by = "terminal", const std::string& reason = "") {
    return approvals_.answer(approvals_.open_questions().at(0).id, {scope, by, reason});
  }
  size_t open_count() const { return approvals_.open_questions().size(); }

  Strings results_;
  std::string last_reason_;
  bool can_record_ = true;
  EventLoop loop_;
  policy::Policy policy_;
  policy::SavedGrants saved_;
  Approvals approvals_{
      {loop_, policy_, saved_, "sandbox",
       [this](std::string_view /*type*/, const auto& /*fields*/) { return can_record_; },
       [](std::string text) { return replace_all(std::move(text), "canary", "[KEY]"); }}};
};

TEST_F(ApprovalQueue, WithNobodyToAskDeniesAtOnce) {
  approvals_.note_asker(false);
  EXPECT_EQ(ask("erase"), 0U);
  EXPECT_EQ(results_, Strings{"erase denied"});
  EXPECT_EQ(open_count(), 0U);
}

TEST_F(ApprovalQueue, OnceLetsOneOfSeveralEqualActionsThrough) {
  ask("erase");
  ask("erase");
  ASSERT_EQ(open_count(), 1U);
  const OpenQuestion first = approvals_.open_questions()[0];
  EXPECT_EQ(first.waiting, 2U);
  ASSERT_TRUE(answer(Scope::kOnce));
  EXPECT_FALSE(approvals_.answer(first.id, {Scope::kOnce, "terminal"}));
  EXPECT_EQ(results_, Strings{"erase allowed"});
  ASSERT_TRUE(answer(Scope::kNone, "terminal", "not twice"));
  EXPECT_EQ(results_, Strings({"erase allowed", "erase denied"}));
  EXPECT_EQ(last_reason_, "the user denied it: not twice");
}

TEST_F(ApprovalQueue, AnApprovalForTheRunCoversItsToolAloneUntilItIsCleared) {
  ask("read", "a");
  ask("erase");
  ask("read", "b");
  ASSERT_TRUE(answer(Scope::kRun));
  EXPECT_EQ(ask("read", "c"), 0U);
  EXPECT_EQ(results_, Strings(3, "read allowed"));
  EXPECT_EQ(open_count(), 1U);
  approvals_.clear_granted();
  EXPECT_NE(ask("read", "c"), 0U);
}

TEST_F(ApprovalQueue, AnApprovalThatCannotBeRecordedDeniesAndGrantsNothing) {
  ask("erase");
  can_record_ = false;
  ASSERT_TRUE(answer(Scope::kRun));
  EXPECT_EQ(results_, Strings{"erase denied"});
  EXPECT_EQ(last_reason_, "the journal cannot be written");
  EXPECT_EQ(approvals_.count_granted(), 0U);
}

TEST_F(ApprovalQueue, TheAnswerToAWithdrawnActionDoesNotPassToAnother) {
  const Approvals::Ticket ticket = ask("erase");
  ask("erase");
  const std::string withdrawn = approvals_.open_questions().at(0).id;
  approvals_.withdraw(ticket);
  EXPECT_FALSE(approvals_.answer(withdrawn, {Scope::kOnce, "terminal"}));
  EXPECT_EQ(results_, Strings());
  ASSERT_TRUE(answer(Scope::kOnce));
  EXPECT_EQ(results_, Strings{"erase allowed"});
  EXPECT_EQ(open_count(), 0U);
}

TEST_F(ApprovalQueue, AScopeThatWasLoweredMeanwhileHolds) {
  ask("erase");
  policy_.max_scope = Scope::kOnce;
  EXPECT_PRED2(has_text, error_text(answer(Scope::kRun)),
               "does not allow an approval with that scope");
  EXPECT_EQ(results_, Strings());
  EXPECT_TRUE(answer(Scope::kOnce));
}

TEST_F(ApprovalQueue, UnderTheCeilingsCommandAPersonCanOnlyDeny) {
  ask("erase");
  ask("read");
  policy_.ceiling = std::make_shared<policy::Policy>(policy::Policy{.approval_command = {"ask"}});
  EXPECT_PRED2(has_text, error_text(answer(Scope::kOnce)), "only the command");
  EXPECT_TRUE(answer(Scope::kNone));
  EXPECT_TRUE(answer(Scope::kOnce, std::string(Approvals::kByCommand)));
  EXPECT_EQ(results_, Strings({"erase denied", "read allowed"}));
}

TEST_F(ApprovalQueue, AQuestionThatTimesOutIsDenied) {
  policy_.approval_timeout_ms = 1;
  ask("erase");
  while (results_.empty()) loop_.turn();
  EXPECT_EQ(results_, Strings{"erase denied"});
  EXPECT_PRED2(has_text, last_reason_, "nobody answered");
}

TEST_F(ApprovalQueue, AQuestionShowsNoSecret) {
  ask("send-canary", " canary");
  const std::string shown = approvals_.open_questions().at(0).json().str();
  EXPECT_PRED2(has_text, shown, "send-[KEY] [KEY]");
  EXPECT_FALSE(has_text(shown, "canary")) << shown;
}

TEST_F(ApprovalQueue, HasABoundedNumberOfQuestionsAndOfActionsThatWait) {
  for (size_t i = 0; i < FloodGuard::kMaxQuestions; ++i) EXPECT_NE(ask("read", concat(i)), 0U);
  EXPECT_EQ(ask("read", "another"), 0U);
  for (size_t i = FloodGuard::kMaxQuestions; i < FloodGuard::kMaxWaiting; ++i)
    EXPECT_NE(ask("read", "0"), 0U);
  EXPECT_EQ(ask("read", "0"), 0U);
  EXPECT_EQ(results_, Strings(2, "read denied"));
  approvals_.deny_all("terminal");
  EXPECT_EQ(results_, Strings(FloodGuard::kMaxWaiting + 2, "read denied"));
}

TEST(FloodGuard, EachLimitLapsesAfterItsTime) {
  constexpr int64_t kMinute = 60'000;
  FloodGuard muted;
  muted.mute(0);
  EXPECT_TRUE(muted.objection({}, {}, kMinute - 1));
  EXPECT_FALSE(muted.objection({}, {}, kMinute));

  FloodGuard denied;
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(denied.objection({}, {}, 0));
    denied.note_denied({}, 0);
  }
  EXPECT_TRUE(denied.objection({}, {}, 10 * kMinute));
  EXPECT_FALSE(denied.objection({}, {}, (10 * kMinute) + 1));

  FloodGuard tired;
  for (int i = 0; i < 20; ++i) {
    EXPECT_FALSE(tired.objection({}, {}, i));
    tired.note_unapproved(i);
  }
  EXPECT_TRUE(tired.objection({}, {}, kMinute));
  EXPECT_FALSE(tired.objection({}, {}, kMinute + 1));
}

}  // namespace
}  // namespace redoubt::approvals
