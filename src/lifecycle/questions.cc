#include "lifecycle/questions.h"

#include <algorithm>

#include "approvals/approval_server.h"

namespace redoubt::lifecycle {

Result<QuestionListing> list_questions(const store::State& state, const SandboxFilter& filter) {
  QuestionListing listing;
  for (const store::SandboxRecord& record : TRY(state.list()).records) {
    if (filter && !filter(record)) continue;
    const auto sandbox = store::StoredSandbox::open(state.directory(), record.id);
    if (!sandbox) continue;
    const auto found =
        located(approvals::questions_at(sandbox->directory()), "the sandbox " + record.name);
    if (found) {
      listing.questions.insert(listing.questions.end(), found->begin(), found->end());
    } else {
      listing.unreachable.push_back(found.error());
    }
  }
  std::ranges::stable_sort(listing.questions, {}, &approvals::OpenQuestion::expires_ns);
  return listing;
}

size_t count_questions(const store::State& state, const std::string& id) {
  const auto sandbox = store::StoredSandbox::open(state.directory(), id);
  if (!sandbox) return 0;
  return approvals::questions_at(sandbox->directory())
      .value_or(std::vector<approvals::OpenQuestion>())
      .size();
}

Result<approvals::OpenQuestion> answer_question(const store::State& state, const std::string& id,
                                                const approvals::Answer& answer) {
  for (const approvals::OpenQuestion& question : TRY(list_questions(state)).questions) {
    const auto sandbox = question.id == id ? TRY(state.find(question.sandbox)) : std::nullopt;
    if (!sandbox) continue;
    TRY(approvals::answer_at(sandbox->directory(), id, answer));
    return question;
  }
  return Failure(Error{.message = concat("no question ", id,
                                         " is open; it may have been answered, "
                                         "withdrawn or timed out"),
                       .fix = "see what waits with: redoubt approvals",
                       .kind = ErrorKind::kNotFound});
}

}  // namespace redoubt::lifecycle
