#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "client/execution.h"

namespace redoubt::http {

// A command whose stream is open. That stream's thread reads its output; others steer it.
struct RunningCommand {
  RunningCommand(std::string sandbox_id, client::Execution started)
      : sandbox(std::move(sandbox_id)), execution(std::move(started)) {}

  const std::string sandbox;
  client::Execution execution;
  std::timed_mutex input_turn;  // held by whoever uses the execution's input
  std::atomic<bool> has_ended = false;
};

class RunningCommands {
 public:
  // Gives its id.
  std::string add(std::shared_ptr<RunningCommand> command);
  void remove(const std::string& id);
  Result<std::shared_ptr<RunningCommand>> find(const std::string& sandbox, const std::string& id);
  size_t count();

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<RunningCommand>> commands_;
};

}  // namespace redoubt::http
