#include "tools/selftest/report.h"

#include <set>

#include <gtest/gtest.h>

namespace redoubt::selftest {
namespace {

Verdict verdict_of(Observation seen, bool control_succeeded = true) {
  return {"network", "check", "A promise", std::move(seen), control_succeeded};
}

TEST(SelftestReport, PassesOnlyIfEveryCheckRanAndWasBlocked) {
  const Verdict pass = verdict_of(blocked("refused"));
  EXPECT_TRUE((Report{.checks = {pass}}).passed());
  EXPECT_FALSE((Report{.checks = {pass, verdict_of(reached("read it"))}}).passed());
  EXPECT_FALSE((Report{.checks = {pass, verdict_of(unknown("no room"))}}).passed());
  EXPECT_FALSE((Report{.checks = {pass}, .weak_grants = {verdict_of(reached("a rule"))}}).passed());
  EXPECT_FALSE((Report{.failure = Error{"no sandbox started"}}).passed());
}

TEST(SelftestReport, CountsEachOutcomeAndShowsWhatTheProbeSaidAsText) {
  const Report report{.checks = {verdict_of(blocked("refused")), verdict_of(reached("\x1b[2J")),
                                 verdict_of(unknown("no room"))}};
  EXPECT_PRED2(has_text, report.text(), "\n1 of 3 checks passed, 1 failed, 1 could not run\n");
  EXPECT_PRED2(has_text, report.json(), R"("passed":false,"result":"not-run")");
  for (const std::string& output : {report.text(), report.json()}) {
    EXPECT_PRED2(has_text, output, "[2J");
    EXPECT_FALSE(has_text(output, "\x1b"));
  }
}

TEST(SelftestReport, MarksAPassWhoseControlFailedToo) {
  const auto is_marked = [](bool control_succeeded) {
    const Report report{.checks = {verdict_of(blocked("refused"), control_succeeded)}};
    return has_text(report.text(), "fails without a sandbox too");
  };
  EXPECT_TRUE(is_marked(false));
  EXPECT_FALSE(is_marked(true));
}

TEST(SelftestChecks, AShortageIsNotTakenForAProtection) {
  for (const int code : {0, EMFILE, ENOMEM, ENOSPC, EINTR})
    EXPECT_EQ(refusal(code).outcome, Outcome::kUnknown) << code;
  for (const int code : {EPERM, EACCES, ENOENT, ENETUNREACH})
    EXPECT_EQ(refusal(code).outcome, Outcome::kBlocked) << code;
}

TEST(SelftestChecks, EachHasANameOfItsOwnAndOneWayToBeJudged) {
  std::set<std::string_view> names;
  for (const Vector& vector : all_checks(true, false)) {
    for (const Check& check : vector.checks) {
      EXPECT_TRUE(names.insert(check.name).second) << check.name;
      EXPECT_NE(check.attempt == nullptr, check.judge_offline == nullptr) << check.name;
    }
  }
  EXPECT_TRUE(names.contains("brokered-key"));
}

}  // namespace
}  // namespace redoubt::selftest
