#pragma once

#include "ipc/init_messages.h"

// In a --root sandbox the init is root, and its children become the sandbox's user.
namespace redoubt::backend {

// For a command, which also gets its standard streams. Only root keeps any capability.
Result<> become_user(const init_protocol::User& user);
// For a job on files: what it creates is the user's, and it may read and write as root does.
Result<> create_files_as(const init_protocol::User& user);

}  // namespace redoubt::backend
