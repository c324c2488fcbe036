#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

#include "client/command_pump.h"

namespace redoubt::client {

// A command that one thread pumps, while others write to it and signal it.
class RunningCommand {
 public:
  RunningCommand(std::string sandbox_id, Execution execution)
      : sandbox_id_(std::move(sandbox_id)), execution_(std::move(execution)) {}

  const std::string& sandbox_id() const { return sandbox_id_; }
  void signal(int number, bool to_group) { execution_.signal(number, to_group); }
  void kill() { execution_.kill(); }

  // As pump_to_end, but `io.on_input_sent` is not called.
  Result<ExecOutcome> pump(CommandIo io, const std::function<Result<>()>& check_caller);

  using InputWriter = std::function<Result<>(std::string_view bytes)>;
  struct Input {
    std::function<Result<>(const InputWriter&)> source;  // calls the writer with each piece
    bool is_last = false;                                // then the command's input is closed
    std::function<bool()> has_caller_gone;
  };
  // Blocks while the command does not read. Inputs are never interleaved, and follow the one given
  // to `pump`. Fails with kConflict where the command's input is closed.
  Result<> write_input(const Input& input);

 private:
  friend class RunningCommands;
  bool is_in_vain(const Input& input) const;
  bool take_input_turn(const Input& input);
  void release_input_turn();
  Result<> write_piece(std::string_view bytes, const Input& input);

  const std::string sandbox_id_;
  Execution execution_;
  std::mutex mutex_;
  std::condition_variable input_released_;
  bool is_input_taken_ = true;  // at first by the pump
  std::atomic<bool> has_ended_ = false;
};

// The commands that a server runs, by an id that cannot be guessed.
class RunningCommands {
 public:
  // Returns its id.
  std::string add(std::shared_ptr<RunningCommand> command);
  // Writes that wait for the command then fail.
  void remove(const std::string& id);
  Result<std::shared_ptr<RunningCommand>> find(const std::string& sandbox_id,
                                               const std::string& id);
  size_t count();

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<RunningCommand>> commands_;
};

}  // namespace redoubt::client
