#pragma once

#include <functional>

#include "approvals/question.h"

namespace redoubt::approvals {

// A sandbox's open questions as an asker sees them, in its supervisor or from another process.
class QuestionSource {
 public:
  QuestionSource() = default;
  QuestionSource(const QuestionSource&) = delete;
  QuestionSource& operator=(const QuestionSource&) = delete;
  virtual ~QuestionSource() = default;

  // Registers a way to reach a person. `on_change` is called whenever the open questions change.
  virtual void add_asker(std::function<void()> on_change) = 0;
  // The oldest comes first.
  virtual std::vector<OpenQuestion> open_questions() const = 0;
  // Fails, and leaves the question open, where it cannot be answered so.
  virtual Result<> answer(const std::string& id, const Answer& answer) = 0;
  // Denies every open question, and those that come in the next minute.
  virtual void deny_all(const std::string& by) = 0;
};

}  // namespace redoubt::approvals
