#pragma once

#include "backend/container/watched_calls.h"
#include "backend/exec_record.h"

// What the host's /proc tells of an exec.
namespace redoubt::backend {

// The new program is loaded and has not run an instruction, and no other thread shares its memory.
ExecRecord describe_loaded(pid_t process);
// Only what the call asks for, which may yet change or fail.
ExecRecord describe_request(const WatchedCall& call);

}  // namespace redoubt::backend
