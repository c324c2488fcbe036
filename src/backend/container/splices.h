#pragma once

#include <sys/syscall.h>

#include <array>

#include "backend/container/watched_calls.h"

// A splice between a pipe and a file holds the pipe's lock while it waits for the file. In a
// microVM the process that serves files also reads and writes the commands' pipes, so the two would
// wait for each other.
namespace redoubt::backend {

constexpr std::array<uint32_t, 2> kSpliceCalls = {SYS_sendfile, SYS_splice};

// Such a call is answered with EINVAL, as by a filesystem that cannot splice, and programs then
// read and write instead.
bool splices_pipe_and_file(const WatchedCall& call);

}  // namespace redoubt::backend
