#pragma once

#include "store/kept_home/kept_report.h"
#include "store/kept_home/project_home.h"

// Saving a sandbox's home merges text files and databases that the sandbox wrote, so a confined
// worker does it.
namespace redoubt::store {

constexpr const char* kHomeWorkerRole = "--internal-home";

// The sandbox must have a kept home.
Result<KeptReport> save_home_in_worker(const Directory& state, const Directory& sandbox,
                                       bool is_accepted);

int run_home_worker();

}  // namespace redoubt::store
