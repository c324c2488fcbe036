#include "policy/rule_edits.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "policy/explain.h"
#include "policy/flags.h"

namespace redoubt::policy {
namespace {

bool lets_pass(const Policy& policy, const std::string& method, const std::string& url) {
  return explain(policy, {method, url, {}}, {}).value().action == Action::kAllow;
}

Policy allowing(const Strings& rules) {
  return parse_policy_flags({.allow = rules}, {}).value();
}

class RandomRules {
 public:
  std::string pick(const Strings& choices) { return choices[random_() % choices.size()]; }
  std::string rule() {
    const std::string methods = pick({"", "GET ", "POST ", "GET,POST "});
    const std::string host = pick({"a.x.test", "b.a.x.test", "*.x.test", "*.a.x.test"});
    const std::string port = pick({"", ":443", ":8443"});
    return concat(methods, host, port, pick({"", "/p", "/p/*", "/p/**", "/*/q", "/**"}));
  }

 private:
  std::mt19937 random_{13};
};

// Calls `check(method, url)` for each request that the rules above tell apart.
void for_each_request(const auto& check) {
  for (const char* method : {"GET", "POST"}) {
    for (const char* place : {"a.x.test", "b.a.x.test", "c.x.test:8443", "b.a.x.test:8443"}) {
      for (const char* path : {"/", "/p", "/p/q", "/p/q/r", "/z/q"})
        check(method, concat("https://", place, path));
    }
  }
}

TEST(RuleEdits, ARevocationTakesAwayWhatItNamesAndNothingElse) {
  RandomRules random;
  int taken_away = 0;
  for (int round = 0; round < 150; ++round) {
    const Strings rules = {random.rule(), random.rule(), random.rule()};
    const std::string revoked = random.rule();
    const Policy before = allowing(rules);
    const Policy named = allowing({revoked});
    Policy after = before;
    ASSERT_TRUE(apply_edits(after, {{RuleEdit::Kind::kRevoke, revoked}}));
    for_each_request([&](const std::string& method, const std::string& url) {
      const bool passed = lets_pass(before, method, url);
      const bool is_named = lets_pass(named, method, url);
      taken_away += passed && is_named ? 1 : 0;
      EXPECT_EQ(lets_pass(after, method, url), passed && !is_named)
          << join(rules, "; ") << " less " << revoked << ": " << method << " " << url;
    });
  }
  EXPECT_GT(taken_away, 100);
}

Policy edited(Policy policy, const std::vector<RuleEdit>& typed) {
  std::vector<RuleEdit> edits;
  for (const RuleEdit& edit : typed) EXPECT_TRUE(add_edit(edits, edit));
  EXPECT_TRUE(apply_edits(policy, edits));
  return policy;
}

Action verdict_on(const Policy& policy, const std::string& method, const std::string& url) {
  return explain(policy, {method, url, {}}, {}).value().action;
}

TEST(RuleEdits, AnAllowanceDoesNotBringBackWhatARevokedRuleGranted) {
  using enum RuleEdit::Kind;
  const Policy wide = parse_policy_flags({.allow_irreversible = {"a.test"}}, {}).value();
  const std::vector<RuleEdit> swap = {{kRevoke, "a.test"}, {kAllow, "a.test"}};
  EXPECT_EQ(verdict_on(wide, "DELETE", "https://a.test/7"), Action::kAllow);
  for (const Policy& policy :
       {edited(wide, swap), edited({}, {{kAllowIrreversible, "a.test"}, swap[0], swap[1]}),
        edited({}, {{kAllowPush, "a.test/me/repo main"}, swap[0], swap[1]})}) {
    ASSERT_EQ(policy.rules.size(), 1U);
    EXPECT_EQ(verdict_on(policy, "GET", "https://a.test/7"), Action::kAllow);
    EXPECT_EQ(verdict_on(policy, "DELETE", "https://a.test/7"), Action::kAsk);
  }
  Policy tunnel = allowing({"a.test"});
  tunnel.rules[0].inspect = false;
  EXPECT_TRUE(std::ranges::all_of(edited(tunnel, swap).rules, &NetworkRule::inspect));
}

TEST(RuleEdits, WhatARevokedRuleRestrictedStaysRestricted) {
  using enum RuleEdit::Kind;
  Policy strict = allowing({"a.test/x/**"});
  strict.rules[0].irreversible = Action::kDeny;
  strict.rules[0].max_upload = 100;
  for (const char* rule : {"a.test", "a.test/x/**", "DELETE a.test/x/7", "DELETE a.test"}) {
    const Policy policy = edited(strict, {{kRevoke, "a.test"}, {kAllowIrreversible, rule}});
    EXPECT_EQ(verdict_on(policy, "DELETE", "https://a.test/x/7"), Action::kDeny) << rule;
    EXPECT_EQ(policy.rules.at(0).max_upload, 100U) << rule;
  }
  const Policy wider = edited(strict, {{kRevoke, "a.test"}, {kAllowIrreversible, "a.test"}});
  EXPECT_EQ(verdict_on(wider, "DELETE", "https://a.test/y/7"), Action::kAllow);
}

TEST(RuleEdits, AfterAnyEditsOnlyWhatWasAllowedSinceItsLastRevocationPasses) {
  RandomRules random;
  int passes = 0;
  for (int round = 0; round < 60; ++round) {
    std::vector<RuleEdit> edits;
    for (int i = 0; i < 5; ++i) {
      const bool revokes = random.pick({"revoke", "allow"}) == "revoke";
      edits.push_back({revokes ? RuleEdit::Kind::kRevoke : RuleEdit::Kind::kAllow, random.rule()});
    }
    const Policy after = edited({}, edits);
    for_each_request([&](const std::string& method, const std::string& url) {
      if (!lets_pass(after, method, url)) return;
      ++passes;
      const auto last = std::find_if(edits.rbegin(), edits.rend(), [&](const RuleEdit& edit) {
        return lets_pass(allowing({edit.text}), method, url);
      });
      EXPECT_TRUE(last != edits.rend() && last->kind == RuleEdit::Kind::kAllow) << url;
    });
  }
  EXPECT_GT(passes, 100);
}

TEST(RuleEdits, OnlyAChangeThatCanRefuseSomethingNarrows) {
  const Policy plain = allowing({"a.test"});
  Policy with_denial = allowing({"a.test", "b.test"});
  with_denial.rules[1].action = Action::kDeny;
  Policy with_limit = plain;
  with_limit.rules[0].max_upload = 1;

  EXPECT_FALSE(compare_rules(plain, plain).narrows);
  EXPECT_FALSE(compare_rules(plain, allowing({"a.test", "b.test"})).narrows);
  EXPECT_FALSE(compare_rules(with_denial, plain).narrows);
  EXPECT_TRUE(compare_rules(plain, with_denial).narrows);
  EXPECT_TRUE(compare_rules(plain, with_limit).narrows);
  EXPECT_TRUE(compare_rules(plain, Policy()).narrows);
}

}  // namespace
}  // namespace redoubt::policy
