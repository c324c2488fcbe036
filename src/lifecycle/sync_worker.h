#pragma once

#include "base/text.h"
#include "control/sync_worker_role.h"

namespace redoubt::lifecycle {

int run_sync_worker(const Strings& words);

}  // namespace redoubt::lifecycle
