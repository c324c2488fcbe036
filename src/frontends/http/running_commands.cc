#include "frontends/http/running_commands.h"

#include "base/crypto.h"
#include "frontends/http/http/fault.h"

namespace redoubt::http {

std::string RunningCommands::add(std::shared_ptr<RunningCommand> command) {
  std::string id = to_hex(random_bytes(12));
  const std::lock_guard lock(mutex_);
  commands_[id] = std::move(command);
  return id;
}

void RunningCommands::remove(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (const auto removed = commands_.extract(id)) removed.mapped()->has_ended = true;
}

Result<std::shared_ptr<RunningCommand>> RunningCommands::find(const std::string& sandbox,
                                                              const std::string& id) {
  const std::lock_guard lock(mutex_);
  const auto found = commands_.find(id);
  if (found != commands_.end() && found->second->sandbox == sandbox) return found->second;
  return fail(ErrorKind::kNotFound, concat("no command '", id, "' runs in this sandbox"),
              "if it has ended, its stream tells how");
}

size_t RunningCommands::count() {
  const std::lock_guard lock(mutex_);
  return commands_.size();
}

}  // namespace redoubt::http
