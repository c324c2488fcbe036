#include "client/running_commands.h"

#include <unistd.h>

#include "base/crypto.h"

namespace redoubt::client {
namespace {

Failure input_is_closed() {
  return fail(ErrorKind::kConflict, "the command's input is closed");
}

}  // namespace

Result<ExecOutcome> RunningCommand::pump(CommandIo io,
                                         const std::function<Result<>()>& check_caller) {
  io.on_input_sent = [this] { release_input_turn(); };
  return pump_to_end(execution_, std::move(io), check_caller);
}

bool RunningCommand::is_in_vain(const Input& input) const {
  return has_ended_ || (input.has_caller_gone && input.has_caller_gone());
}

bool RunningCommand::take_input_turn(const Input& input) {
  std::unique_lock lock(mutex_);
  while (!input_released_.wait_for(lock, std::chrono::milliseconds(kCallerCheckMs),
                                   [this] { return !is_input_taken_; })) {
    if (is_in_vain(input)) return false;
  }
  is_input_taken_ = true;
  return true;
}

void RunningCommand::release_input_turn() {
  const std::lock_guard lock(mutex_);
  is_input_taken_ = false;
  input_released_.notify_one();
}

// On the caller's thread, so that input flows while the pump waits for a slow reader of the output.
Result<> RunningCommand::write_piece(std::string_view bytes, const Input& input) {
  const Fd& pipe = execution_.streams().input;
  while (pipe) {
    const ssize_t count = write(pipe.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EAGAIN && errno != EINTR) break;
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
    if (bytes.empty()) return {};
    if (!wait_for(pipe.get(), POLLOUT, kCallerCheckMs) && is_in_vain(input)) break;
  }
  return input_is_closed();
}

Result<> RunningCommand::write_input(const Input& input) {
  if (!take_input_turn(input)) return input_is_closed();
  Result<> written =
      input.source([&](std::string_view bytes) { return write_piece(bytes, input); });
  if (written && input.is_last) execution_.streams().input.close();
  release_input_turn();
  return written;
}

std::string RunningCommands::add(std::shared_ptr<RunningCommand> command) {
  std::string id = to_hex(random_bytes(12));
  const std::lock_guard lock(mutex_);
  commands_[id] = std::move(command);
  return id;
}

void RunningCommands::remove(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (const auto removed = commands_.extract(id)) removed.mapped()->has_ended_ = true;
}

Result<std::shared_ptr<RunningCommand>> RunningCommands::find(const std::string& sandbox_id,
                                                              const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = commands_.find(id);
  if (found != commands_.end() && found->second->sandbox_id() == sandbox_id) return found->second;
  return fail(ErrorKind::kNotFound, concat("no command '", id, "' runs in this sandbox"),
              "if it has ended, its stream tells how");
}

size_t RunningCommands::count() {
  const std::lock_guard lock(mutex_);
  return commands_.size();
}

}  // namespace redoubt::client
