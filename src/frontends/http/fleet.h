#pragma once

#include <condition_variable>
#include <mutex>

#include "client/sandboxes.h"
#include "frontends/http/grants.h"
#include "frontends/http/tokens.h"

namespace redoubt::http {

// The user's sandboxes, as tokens see them. All that matters is in the state directory, where each
// record names its owner, so a new server goes on where the last one ended.
class Fleet {
 public:
  Fleet(const client::Sandboxes& sandboxes, const ServerSettings& settings)
      : sandboxes_(sandboxes), settings_(settings) {}

  // The latest first, and then up to `ended` of those that have ended.
  Result<std::vector<client::SandboxInfo>> list(const ApiCaller& caller, size_t ended,
                                                const std::string& search) const;
  Result<client::SandboxInfo> find(const ApiCaller& caller, const std::string& name) const;
  Result<client::QuestionListing> questions(const ApiCaller& caller) const;
  Result<client::LiveSandbox> running(const client::SandboxInfo& sandbox) const;
  bool is_running(const std::string& id) const { return sandboxes_.is_running(id); }
  // Those that count towards the operator's cap.
  Result<uint64_t> count_running();

  Result<client::SandboxInfo> create(SandboxOrder order, const std::string& label);
  Result<client::SandboxInfo> fork(const client::SandboxInfo& original, const std::string& label);
  // Stops it, and removes it if a token made it without `keep`.
  Result<> close(const client::SandboxInfo& sandbox) const;
  // Closes a private server's sandboxes, and waits for them.
  void close_tied();

 private:
  using Starter = std::function<Result<client::LiveSandbox>()>;
  Result<client::SandboxInfo> start(const Starter& starter, const std::string& label);
  Result<client::SandboxInfo> adopt(const client::LiveSandbox& sandbox, const std::string& label);
  Result<> check_room_to_keep() const;

  const client::Sandboxes& sandboxes_;
  const ServerSettings& settings_;

  std::mutex cap_mutex_;
  uint64_t starting_ = 0;
  std::condition_variable one_started_;

  std::mutex ties_mutex_;
  std::map<std::string, Fd> ties_;  // by id
};

}  // namespace redoubt::http
