#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

namespace redoubt::approvals {

// Keeps a sandbox from wearing a person down. Times are those of the steady clock.
class FloodGuard {
 public:
  static constexpr size_t kMaxQuestions = 10;
  static constexpr size_t kMaxWaiting = 256;

  // Why one more may not wait; or nothing. `key` is the same for a question's repeats.
  std::string objection(const std::string& key, size_t open_questions, int64_t now_ms);

  void note_unapproved(int64_t now_ms);
  void note_denied(const std::string& key, int64_t now_ms);
  void mute(int64_t now_ms);

 private:
  struct Denials {
    int count = 0;
    int64_t last_ms = 0;
  };

  std::deque<int64_t> unapproved_ms_;
  std::map<std::string, Denials> denials_;
  int64_t muted_until_ms_ = INT64_MIN;
};

}  // namespace redoubt::approvals
