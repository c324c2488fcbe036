#pragma once

#include <functional>

#include "approvals/question.h"
#include "store/state.h"

// The questions of all of a user's running sandboxes, for the front ends that answer them.
namespace redoubt::lifecycle {

struct QuestionListing {
  std::vector<approvals::OpenQuestion> questions;  // those that expire first come first
  // Those of the supervisors that cannot answer now, without their previews.
  std::vector<approvals::OpenQuestion> suspended;
  std::vector<Error> unreachable;
};

enum class Reach : uint8_t { kLeftOut, kSuspended, kRunning };
using ReachOf = std::function<Reach(const store::SandboxRecord&)>;
Result<QuestionListing> list_questions(const store::State& state, const ReachOf& reach_of);
// Of a sandbox that is running.
size_t count_questions(const store::State& state, const std::string& id);

// Gives what was asked. Fails with kNotFound where no such question is open.
Result<approvals::OpenQuestion> answer_question(const store::State& state, const ReachOf& reach_of,
                                                const std::string& id,
                                                const approvals::Answer& answer);

}  // namespace redoubt::lifecycle
