#pragma once

#include "ipc/channel.h"
#include "launch/run.h"

// The supervisor of a long-lived sandbox is this program, started afresh so that its creator may
// have threads, in a session of its own so that it outlives that creator. It ends with its sandbox.
namespace redoubt::client {

constexpr const char* kSupervisorRole = "--supervisor";

// Gives the channel on which the new supervisor says Ready or Failed. Until then its notices go to
// our standard error.
Result<ipc::Channel> start_detached(const store::Host& host, const launch::RunRequest& request,
                                    uint64_t idle_timeout_ms);

// The life of that process. Gives its exit status.
int run_detached_supervisor();

}  // namespace redoubt::client
