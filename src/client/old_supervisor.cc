#include "client/old_supervisor.h"

#include "control/update_messages.h"

namespace redoubt::client {

bool is_old_supervisor_ending(const Error& error) {
  return error.errno_value == ESRCH;
}

// The first message is that of a run's supervisor, and the second that of a long-lived one.
bool is_old_supervisor_refusing_update(const Error& error) {
  return error.message.ends_with("has only that one command") ||
         error.message.ends_with(
             concat("unexpected message of type ", int{control_protocol::Update::kType}));
}

}  // namespace redoubt::client
