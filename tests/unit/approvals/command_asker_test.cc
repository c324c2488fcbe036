#include "approvals/command_asker.h"

#include <gtest/gtest.h>

namespace redoubt::approvals {
namespace {

TEST(ApprovalCommand, AnswersByItsStatusAndWhatItPrints) {
  using enum policy::Scope;
  constexpr struct {
    int status;
    const char* output;
    policy::Scope scope;
    const char* reason = "";
  } kCases[] = {{0, "", kOnce},
                {0, "noted\n", kOnce},
                {0, "{\"verdict\": \"allow\"}\n", kOnce},
                {0, "asking\r\n{\"scope\": \"run\"}\r\n", kRun},
                {0, "{\n  \"scope\": \"always\"\n}\n", kAlways},
                {1, "not on a Friday\n", kNone, "not on a Friday"},
                {137, "", kNone},
                {3, "{\"verdict\": \"allow\"}\n", kNone},
                {0, "{\"verdict\": \"deny\", \"reason\": \"frozen\"}\n", kNone, "frozen"},
                {0, "Rejected!\n", kNone},
                {0, "deny\n", kNone},
                {0, "asking\n\"no\"\n", kNone},
                {0, "asking\n{\"verdict\": \"deny\"}\n", kNone},
                {0, "{\"allow\": false}\n", kNone},
                {0, "{\"read_only\": \"yes\"}\n", kNone, "neither true nor false"},
                {0, "{\"verdict\": true}\n", kNone},
                {0, "{\"scope\": \"for ever\"}\n", kNone},
                {0, "{\"verdict\": \"de\n", kNone, "broken JSON"}};
  for (const auto& [status, output, scope, reason] : kCases) {
    const Answer answer = read_command_answer(status, output);
    EXPECT_EQ(answer.scope, scope) << output;
    EXPECT_PRED2(has_text, answer.reason, reason);
    EXPECT_EQ(answer.by, "command");
  }
}

}  // namespace
}  // namespace redoubt::approvals
