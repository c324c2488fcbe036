#include "backend/container/splices.h"

#include "backend/container/process_table.h"

namespace redoubt::backend {

bool splices_pipe_and_file(const WatchedCall& call) {
  if (!contains(kSpliceCalls, call.number)) return false;
  const auto named = [&](size_t argument) {
    return process_link(call.thread, concat("fd/", static_cast<int>(call.arguments[argument])));
  };
  const std::string one = named(0);
  const std::string other = named(call.number == SYS_splice ? 2 : 1);
  return (one.starts_with("pipe:") && other.starts_with('/')) ||
         (other.starts_with("pipe:") && one.starts_with('/'));
}

}  // namespace redoubt::backend
