#pragma once

#include <condition_variable>
#include <mutex>

#include "approvals/question.h"
#include "client/live_sandbox.h"
#include "frontends/http/settings.h"
#include "frontends/http/tokens.h"

namespace redoubt::http {

// A sandbox that a caller may see.
struct SeenSandbox {
  store::SandboxRecord record;
  bool has_ended = false;  // only its journal is left
};

// The user's sandboxes, as tokens see them. All that matters is in the state directory, where each
// record names its owner, so a new server goes on where the last one ended.
class Fleet {
 public:
  // A private server's sandboxes have owners that begin so, which no stored token's name can.
  static constexpr std::string_view kPrivateOwner = "private.";

  Fleet(const store::Host& host, const store::State& state, const ServerSettings& settings)
      : host_(host), state_(state), settings_(settings) {}

  // The latest first, and then up to `ended` of those that have ended.
  Result<std::vector<SeenSandbox>> list(const ApiCaller& caller, size_t ended = 0) const;
  Result<SeenSandbox> find(const ApiCaller& caller, const std::string& name) const;
  Result<std::vector<approvals::OpenQuestion>> questions(const ApiCaller& caller);
  Result<client::LiveSandbox> running(const SeenSandbox& sandbox);
  bool is_running(const std::string& id);
  // Those that count towards the operator's cap.
  Result<uint64_t> count_running();

  Result<SeenSandbox> create(const ApiCaller& caller, const JsonValue& asked);
  Result<SeenSandbox> fork(const SeenSandbox& original, const JsonValue& asked);
  // Stops it, and removes it if a token made it without `keep`.
  Result<> close(const SeenSandbox& sandbox) const;
  Result<> remove(const SeenSandbox& sandbox) const;
  // Closes a private server's sandboxes, and waits for them.
  void close_tied();

 private:
  using Starter = std::function<Result<client::LiveSandbox>()>;
  Result<SeenSandbox> start(const Starter& starter, const std::string& label);
  Result<SeenSandbox> adopt(const client::LiveSandbox& sandbox, const std::string& label);
  Result<> stop(const SeenSandbox& sandbox) const;
  bool can_answer(const std::string& id);
  Result<> check_room_to_keep() const;
  Result<SeenSandbox> recall(const std::string& id) const;

  const store::Host& host_;
  const store::State& state_;
  const ServerSettings& settings_;

  std::mutex cap_mutex_;
  uint64_t starting_ = 0;
  std::condition_variable one_started_;

  std::mutex mutex_;
  // By id, connections to supervisors, which hang up as they end. Connecting afresh at each poll
  // would fill the queue of one that is suspended.
  std::map<std::string, Fd> watched_;
  std::map<std::string, Fd> ties_;
};

}  // namespace redoubt::http
