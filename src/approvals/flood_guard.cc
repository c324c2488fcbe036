#include "approvals/flood_guard.h"

namespace redoubt::approvals {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr size_t kMaxUnapprovedInAMinute = 20;
constexpr int kMaxDenialsOfOne = 3;
constexpr int64_t kDenialMemoryMs = 10 * kMinuteMs;

}  // namespace

std::string FloodGuard::objection(const std::string& key, size_t open_questions, int64_t now_ms) {
  while (!unapproved_ms_.empty() && now_ms - unapproved_ms_.front() > kMinuteMs)
    unapproved_ms_.pop_front();
  std::erase_if(denials_,
                [&](const auto& old) { return now_ms - old.second.last_ms > kDenialMemoryMs; });

  if (now_ms < muted_until_ms_) return "the user has denied all questions for a minute";
  if (const auto found = denials_.find(key);
      found != denials_.end() && found->second.count >= kMaxDenialsOfOne)
    return "the user has denied this three times, and is not asked again for now";
  if (unapproved_ms_.size() >= kMaxUnapprovedInAMinute)
    return "the user has been asked too often in the last minute";
  return open_questions < kMaxQuestions ? "" : "too many questions are waiting already";
}

void FloodGuard::note_unapproved(int64_t now_ms) {
  unapproved_ms_.push_back(now_ms);
}

void FloodGuard::note_denied(const std::string& key, int64_t now_ms) {
  denials_[key] = {denials_[key].count + 1, now_ms};
}

void FloodGuard::mute(int64_t now_ms) {
  muted_until_ms_ = now_ms + kMinuteMs;
}

}  // namespace redoubt::approvals
