#include "approvals/flood_guard.h"

namespace redoubt::approvals {
namespace {

constexpr int64_t kMinuteMs = 60'000;
constexpr size_t kMaxUnapprovedInAMinute = 20;
constexpr int kMaxDenialsOfOne = 3;
constexpr int64_t kDenialMemoryMs = 10 * kMinuteMs;

}  // namespace

std::string_view FloodGuard::describe(Objection objection) {
  constexpr std::array<std::string_view, 5> kReasons = {
      "too many actions are waiting already", "the user has denied all questions for a minute",
      "the user has denied this three times, and is not asked again for now",
      "the user has been asked too often in the last minute",
      "too many questions are waiting already"};
  return kReasons.at(static_cast<size_t>(objection));
}

std::optional<FloodGuard::Objection> FloodGuard::objection(const QuestionKey& key, Load load,
                                                           int64_t now_ms) {
  while (!unapproved_ms_.empty() && now_ms - unapproved_ms_.front() > kMinuteMs)
    unapproved_ms_.pop_front();
  std::erase_if(denials_,
                [&](const auto& old) { return now_ms - old.second.last_ms > kDenialMemoryMs; });

  if (load.waiting_actions >= kMaxWaiting) return Objection::kTooManyWaiting;
  if (now_ms < muted_until_ms_) return Objection::kMuted;
  if (const auto found = denials_.find(key);
      found != denials_.end() && found->second.count >= kMaxDenialsOfOne)
    return Objection::kDeniedRepeatedly;
  if (unapproved_ms_.size() >= kMaxUnapprovedInAMinute) return Objection::kAskedTooOften;
  if (load.open_questions >= kMaxQuestions) return Objection::kTooManyQuestions;
  return std::nullopt;
}

void FloodGuard::note_unapproved(int64_t now_ms) {
  unapproved_ms_.push_back(now_ms);
}

void FloodGuard::note_denied(const QuestionKey& key, int64_t now_ms) {
  denials_[key] = {denials_[key].count + 1, now_ms};
}

void FloodGuard::mute(int64_t now_ms) {
  muted_until_ms_ = now_ms + kMinuteMs;
}

}  // namespace redoubt::approvals
