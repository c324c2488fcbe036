#pragma once

namespace redoubt::workspace {

// The whole life of a workspace worker, whose role is protocol::kWorkerRole.
int run_worker();

}  // namespace redoubt::workspace
