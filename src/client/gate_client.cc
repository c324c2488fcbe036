#include "client/gate_client.h"

#include "base/report.h"

namespace redoubt::client {
namespace {

Judged or_denied(const Result<Judged>& judged) {
  if (judged) return *judged;
  return {.reason = "the sandbox's supervisor cannot be asked: " + judged.error().message};
}

}  // namespace

void GateClient::ask(const std::string& key, Judge question, Callback callback) {
  question.server = server_;
  ipc::Channel supervisor;
  const Judged judged = or_denied([&]() -> Result<Judged> {
    supervisor = TRY(sandbox_.connect());
    TRY(supervisor.send(question));
    return supervisor.receive<Judged>();
  }());
  if (judged.verdict != Judged::Verdict::kWait) return callback(judged);
  // The answer may have come with the word to wait for it.
  if (const auto frames = supervisor.buffered_frames(); frames && !frames->empty())
    return callback(or_denied(ipc::decode<Judged>(frames->front())));
  say(concat(judged.reason, "; to answer: redoubt approvals"));
  loop_.watch(supervisor.fd(), [this, key] {
    settle(key, or_denied(waiting_.at(key).supervisor.receive<Judged>()));
  });
  waiting_[key] = {std::move(supervisor), std::move(callback)};
}

void GateClient::settle(const std::string& key, const Judged& judged) {
  const Callback callback = std::move(waiting_.at(key).callback);
  withdraw(key);
  callback(judged);
}

void GateClient::record_refusal(Judge::Matter matter, const std::string& name,
                                const std::string& reason, const std::string& details) {
  ask("", {.matter = matter, .names = {name}, .details = details, .refusal = reason},
      [](const Judged&) {});
}

bool GateClient::withdraw(const std::string& key) {
  const auto found = waiting_.find(key);
  if (found == waiting_.end()) return false;
  loop_.forget(found->second.supervisor.fd());
  waiting_.erase(found);
  return true;
}

void GateClient::give_up(const std::string& reason) {
  while (!waiting_.empty()) settle(std::string(waiting_.begin()->first), {.reason = reason});
}

}  // namespace redoubt::client
