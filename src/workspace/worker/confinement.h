#pragma once

#include "workspace/worker_messages.h"

namespace redoubt::workspace {

struct JobNeeds {
  protocol::Writes writes = protocol::Writes::kScratch;
  Strings applies;                  // in the history, that it reads
  const Directory* view = nullptr;  // the root of the running sandbox
  const protocol::DiffDirectory* directory = nullptr;
};

// Confines this process to one project and one sandbox.
Result<> confine_to_workspace(const protocol::Setup& setup, const Directory& state,
                              const HostGit& git, const JobNeeds& needs);

}  // namespace redoubt::workspace
