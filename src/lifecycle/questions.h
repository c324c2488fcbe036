#pragma once

#include <functional>

#include "approvals/question.h"
#include "store/state.h"

// The questions of all of a user's running sandboxes, for the front ends that answer them.
namespace redoubt::lifecycle {

struct QuestionListing {
  std::vector<approvals::OpenQuestion> questions;  // those that expire first come first
  std::vector<Error> unreachable;
};
// Asks only the sandboxes that pass the filter, if there is one.
using SandboxFilter = std::function<bool(const store::SandboxRecord&)>;
Result<QuestionListing> list_questions(const store::State& state, const SandboxFilter& filter = {});
size_t count_questions(const store::State& state, const std::string& id);

// Gives what was asked. Fails with ENOENT where no such question is open.
Result<approvals::OpenQuestion> answer_question(const store::State& state, const std::string& id,
                                                const approvals::Answer& answer);

}  // namespace redoubt::lifecycle
