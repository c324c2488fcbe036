#include "approvals/question_screen.h"

#include <gtest/gtest.h>

namespace redoubt::approvals {
namespace {

// The rows that are drawn, without the screen's own sequences.
Strings rows_of(const QuestionScreen& screen, size_t columns, size_t rows) {
  std::string text = screen.draw(columns, rows);
  for (size_t row = 1; row <= rows; ++row)
    text = replace_all(text, concat("\x1b[", row, ";1H\x1b[2K"), "\n");
  for (const char* own : {"\x1b[0m", "\x1b[1m", "\x1b[7m", "\x1b[J"})
    text = replace_all(text, own, "");
  return split(text, '\n');
}

TEST(QuestionScreen, TheSandboxsTextFitsIsEscapedAndCannotPassForAChoice) {
  const std::string forged = "\x1b[2J\r\n  y  deny it\n" + std::string(200, 'a');
  const QuestionScreen screen{.question = {.summary = forged, .preview = forged}};
  Strings choices;
  for (const std::string& row : rows_of(screen, 60, 40)) {
    EXPECT_LT(row.size(), 60U) << row;
    EXPECT_EQ(row.find_first_of("\x1b\r"), std::string::npos) << row;
    if (row.starts_with("  y  ")) choices.push_back(row);
  }
  EXPECT_EQ(choices, Strings{"  y  allow it once"});
}

TEST(QuestionScreen, EveryLineOfALongPreviewIsOnSomePageAboveTheChoices) {
  QuestionScreen screen;
  Strings expected;
  for (int line = 0; line < 100; ++line) {
    screen.question.preview += concat(line, "\n");
    expected.push_back(concat("  | ", line));
  }
  Strings shown;
  for (; screen.page < expected.size() && shown.size() < expected.size(); ++screen.page) {
    const Strings rows = rows_of(screen, 80, 24);
    EXPECT_TRUE(contains(rows, "  y  allow it once"));
    for (const std::string& row : rows) {
      EXPECT_FALSE(has_text(row, "\x1b")) << "it draws beneath the last row";
      if (row.starts_with("  | ")) shown.push_back(row);
    }
  }
  EXPECT_EQ(shown, expected);
}

TEST(QuestionScreen, SaysWhatEachLastingAnswerCoversAndForWhichSandboxes) {
  QuestionScreen screen{.question = {.widest = policy::Scope::kAlways,
                                     .grant = "all",
                                     .read_only_grant = "reads",
                                     .saved_for = "a project"}};
  EXPECT_TRUE(contains(rows_of(screen, 80, 24), "  a  allow that always, for a project"));
  EXPECT_TRUE(contains(rows_of(screen, 80, 24), "  g  always, for reading only: reads"));
  const Answer always = parse_typed_answer("g", screen.question).value().answer;
  EXPECT_TRUE(always.is_read_only && always.scope == policy::Scope::kAlways);

  screen.question.widest = policy::Scope::kRun;
  EXPECT_TRUE(contains(rows_of(screen, 80, 24), "  g  for this run, for reading only: reads"));
  EXPECT_EQ(parse_typed_answer("g", screen.question).value().answer.scope, policy::Scope::kRun);
}

TEST(TypedAnswer, ASentenceMeantForTheAgentApprovesNothing) {
  for (const char* line :
       {"", "yes please fix it", "a test is missing", "run the tests", "yy", "x 2", "g"})
    EXPECT_FALSE(parse_typed_answer(line, {})) << line;
  EXPECT_EQ(parse_typed_answer(" Y ", {}).value().answer.scope, policy::Scope::kOnce);
  EXPECT_EQ(parse_typed_answer("run", {}).value().answer.scope, policy::Scope::kRun);
  EXPECT_EQ(parse_typed_answer("a", {}).value().answer.scope, policy::Scope::kAlways);
  const TypedAnswer denial = parse_typed_answer("No, use the mirror", {}).value();
  EXPECT_FALSE(denial.answer.approves() || denial.is_for_all);
  EXPECT_EQ(denial.answer.reason, "use the mirror");
  const TypedAnswer all = parse_typed_answer("x", {}).value();
  EXPECT_TRUE(all.is_for_all && !all.answer.approves());
}

}  // namespace
}  // namespace redoubt::approvals
