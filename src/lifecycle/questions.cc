#include "lifecycle/questions.h"

#include <algorithm>

#include "approvals/approval_server.h"
#include "base/path.h"

namespace redoubt::lifecycle {
namespace {

using approvals::OpenQuestion;
using Questions = std::vector<OpenQuestion>;

// What tells a sandbox from others, as in "claude, in site". Its name may be only an id.
std::string about_sandbox(const store::SandboxRecord& record) {
  Strings parts;
  if (!record.label.empty()) parts.push_back(record.label);
  if (!record.command.empty()) parts.emplace_back(base_name(record.command[0]));
  parts.push_back(record.project.empty() ? "no workspace"
                                         : concat("in ", base_name(record.project)));
  if (!record.owner.empty()) parts.push_back("token " + record.owner);
  return join(parts, ", ");
}

void add_questions(Questions& all, Questions found, const store::SandboxRecord& record) {
  for (OpenQuestion& question : found) {
    question.sandbox_id = record.id;
    question.sandbox_about = about_sandbox(record);
    all.push_back(std::move(question));
  }
}

const OpenQuestion* question_with(const Questions& questions, const std::string& id) {
  const auto found = std::ranges::find(questions, id, &OpenQuestion::id);
  return found == questions.end() ? nullptr : &*found;
}

Questions noted_questions(const store::State& state, const std::string& id) {
  const auto sandbox = store::StoredSandbox::open(state.directory(), id);
  return sandbox ? approvals::questions_noted_at(sandbox->directory()) : Questions();
}

}  // namespace

Result<QuestionListing> list_questions(const store::State& state, const ReachOf& reach_of) {
  QuestionListing listing;
  for (const store::SandboxRecord& record : TRY(state.list()).records) {
    const Reach reach = reach_of(record);
    if (reach == Reach::kLeftOut) continue;
    const auto sandbox = store::StoredSandbox::open(state.directory(), record.id);
    if (!sandbox) continue;
    if (reach == Reach::kRunning) {
      const auto found =
          located(approvals::questions_at(sandbox->directory()), "the sandbox " + record.name);
      if (found) {
        add_questions(listing.questions, *found, record);
        continue;
      }
      listing.unreachable.push_back(found.error());
    }
    add_questions(listing.suspended, approvals::questions_noted_at(sandbox->directory()), record);
  }
  std::ranges::stable_sort(listing.questions, {}, &OpenQuestion::expires_ns);
  return listing;
}

size_t count_questions(const store::State& state, const std::string& id) {
  return noted_questions(state, id).size();
}

Result<OpenQuestion> answer_question(const store::State& state, const ReachOf& reach_of,
                                     const std::string& id, const approvals::Answer& answer) {
  // Only the sandbox that has noted the question is asked, so that no other can delay the answer.
  QuestionListing listing = TRY(list_questions(state, [&](const store::SandboxRecord& record) {
    return question_with(noted_questions(state, record.id), id) != nullptr ? reach_of(record)
                                                                           : Reach::kLeftOut;
  }));
  // On a full disk it has noted nothing.
  if (listing.questions.empty() && listing.suspended.empty())
    listing = TRY(list_questions(state, reach_of));
  if (const OpenQuestion* question = question_with(listing.questions, id)) {
    const auto sandbox = TRY(store::StoredSandbox::open(state.directory(), question->sandbox_id));
    TRY(approvals::answer_at(sandbox.directory(), id, answer));
    return *question;
  }
  if (const OpenQuestion* question = question_with(listing.suspended, id)) {
    if (!listing.unreachable.empty()) return Failure(listing.unreachable[0]);
    return fail(concat("the sandbox ", question->sandbox, " is suspended, so it takes no answer"),
                "resume it with fg, and answer again");
  }
  return fail(
      ErrorKind::kNotFound,
      concat("no question ", id, " is open; it may have been answered, withdrawn or timed out"),
      "see what waits with: redoubt approvals");
}

}  // namespace redoubt::lifecycle
