#pragma once

#include "backend/container/watched_calls.h"
#include "backend/exec_record.h"

// What the host's /proc tells of an exec.
namespace redoubt::backend {

// For a process in its ptrace exec stop: the new program is loaded and has not run an instruction,
// and no other thread shares its memory.
ExecRecord describe_loaded(pid_t process);
// From the execve call's arguments alone, which may yet change, and the call may fail.
ExecRecord describe_request(const WatchedCall& call);

}  // namespace redoubt::backend
