#pragma once

#include "approvals/question.h"
#include "store/state.h"

// The questions of all of a user's running sandboxes, for the front ends that answer them.
namespace redoubt::lifecycle {

struct QuestionListing {
  std::vector<approvals::OpenQuestion> questions;  // those that expire first come first
  std::vector<Error> unreachable;
};
Result<QuestionListing> list_questions(const store::State& state);
size_t count_questions(const store::State& state, const std::string& id);

// Gives what was asked. Fails with ENOENT where no such question is open.
Result<approvals::OpenQuestion> answer_question(const store::State& state, const std::string& id,
                                                const approvals::Answer& answer);

}  // namespace redoubt::lifecycle
