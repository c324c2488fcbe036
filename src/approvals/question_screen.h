#pragma once

#include <optional>

#include "approvals/question.h"

// A question on a whole terminal screen, and what a typed line means there.
namespace redoubt::approvals {

struct QuestionScreen {
  OpenQuestion question;
  size_t others = 0;  // questions that come after it
  size_t page = 0;
  bool takes_keys = false;
  std::string typed;
  std::string note;  // about the last thing typed, or about how the question ended

  // Each line of the sandbox's is escaped, wrapped here and indented, so none can pass for ours.
  std::string draw(size_t columns, size_t rows) const;
};

struct TypedAnswer {
  Answer answer;
  bool is_for_all = false;
};
// Nothing where the line is no answer.
std::optional<TypedAnswer> parse_typed_answer(std::string_view line, const OpenQuestion& question);

}  // namespace redoubt::approvals
