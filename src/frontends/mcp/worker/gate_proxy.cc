#include "frontends/mcp/worker/gate_proxy.h"

#include <algorithm>

#include "base/file.h"

namespace redoubt::mcp {
namespace {

// What fits in a frame beside the rest of a question.
constexpr size_t kMaxDetailsSize = ipc::kMaxFrameSize - kMiB;

}  // namespace

void GateProxy::ask(const std::string& key, Judge question, Callback callback) {
  if (question.details.size() > kMaxDetailsSize) {
    question.details.resize(kMaxDetailsSize);
    question.refusal = "its arguments are too large to be judged";
  }
  const worker_protocol::Ask ask{++last_ticket_, std::move(question)};
  const Judged judged = parent_.call<Judged>(ask).value_or(Judged{.reason = "it cannot be judged"});
  if (judged.verdict != Judged::Verdict::kWait) return callback(judged);
  waiting_[key] = {ask.ticket, std::move(callback)};
}

void GateProxy::take(const worker_protocol::Answer& answer) {
  const auto found = std::ranges::find_if(
      waiting_, [&](const auto& entry) { return entry.second.ticket == answer.ticket; });
  if (found != waiting_.end()) waiting_.extract(found).mapped().callback(answer.judged);
}

Strings GateProxy::waiting_keys() const {
  Strings keys;
  for (const auto& [key, waiting] : waiting_) keys.push_back(key);
  return keys;
}

bool GateProxy::withdraw(const std::string& key) {
  const auto found = waiting_.extract(key);
  if (found) parent_.send(worker_protocol::Withdraw{found.mapped().ticket});
  return !found.empty();
}

void GateProxy::give_up(const std::string& reason) {
  while (!waiting_.empty()) {
    const uint64_t ticket = waiting_.begin()->second.ticket;
    parent_.send(worker_protocol::Withdraw{ticket});
    take({ticket, {.reason = reason}});
  }
}

}  // namespace redoubt::mcp
