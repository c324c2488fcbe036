#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string_view>

#include "approvals/question_key.h"

namespace redoubt::approvals {

// Rate-limits questions, against approval fatigue. Times are those of the steady clock.
class FloodGuard {
 public:
  static constexpr size_t kMaxQuestions = 10;
  static constexpr size_t kMaxWaiting = 256;

  enum class Objection : uint8_t {
    kTooManyWaiting,
    kMuted,
    kDeniedRepeatedly,
    kAskedTooOften,
    kTooManyQuestions
  };
  static std::string_view describe(Objection objection);

  struct Load {
    size_t waiting_actions = 0;
    size_t open_questions = 0;
  };
  // Why one more action may not wait for an answer, if it may not.
  std::optional<Objection> objection(const QuestionKey& key, Load load, int64_t now_ms);

  void note_unapproved(int64_t now_ms);
  void note_denied(const QuestionKey& key, int64_t now_ms);
  void mute(int64_t now_ms);

 private:
  struct Denials {
    int count = 0;
    int64_t last_ms = 0;
  };

  std::deque<int64_t> unapproved_ms_;
  std::map<QuestionKey, Denials> denials_;
  int64_t muted_until_ms_ = INT64_MIN;
};

}  // namespace redoubt::approvals
