#pragma once

#include "builder/worker/messages.h"

namespace redoubt::builder {

// Carries out a COPY, an ADD or a WORKDIR as a tar archive. `downloads` has one file for each URL.
Result<CopyReport> copy_files(const CopyJob& job, int archive, const std::vector<int>& downloads);

}  // namespace redoubt::builder
