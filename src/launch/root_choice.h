#pragma once

#include "image/store.h"
#include "launch/run.h"

namespace redoubt::launch {

// Whether the run has a root, which a kept sandbox decides for good. Refuses what does not fit the
// kept sandbox, the image or the ceiling.
Result<bool> choose_root(const RunRequest& request, const std::optional<store::StoredSandbox>& kept,
                         const std::optional<image::Image>& image, const policy::Policy& policy);

// Gives the plan of a root sandbox its ids. `on_host` is set already.
Result<> plan_root_ids(backend::LaunchPlan& plan, const store::SandboxRecord& record);

}  // namespace redoubt::launch
