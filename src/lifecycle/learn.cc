#include "lifecycle/learn.h"

#include "journal/reader.h"
#include "policy/learner.h"

namespace redoubt::lifecycle {

Result<std::string> learn_policy(const Directory& state, const std::string& id) {
  journal::JournalReader reader = TRY(journal::JournalReader::open(state, id));
  policy::PolicyLearner learner;
  while (const auto line = TRY(reader.next())) {
    // Most of a long journal is execs, which need not be parsed.
    if (!has_text(*line, R"("verdict":)") && !has_text(*line, R"("sandbox.start")")) continue;
    learner.take(TRY(or_fix(located(JsonValue::parse(*line), "the journal has a damaged record"),
                            "see redoubt log --verify")));
  }
  return learner.policy_text();
}

}  // namespace redoubt::lifecycle
