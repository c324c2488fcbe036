#pragma once

#include "store/state.h"
#include "workspace/workspace.h"

namespace redoubt::lifecycle {

// Puts the paths that the user typed in the request. Where they are in the project, they are from
// the directory `base`. One absolute path outside it is a directory of the image to be shown.
Result<> aim_diff(const store::SandboxRecord& record, const std::string& base, const Strings& typed,
                  workspace::DiffRequest& request);

// What a sandbox has changed in a directory that is no project's, against its image's own files.
// The request's directory defaults to the image's working directory, or else /workspace. Its paths
// are absolute, or from there. The sandbox must be locked, and stopped or frozen.
Result<workspace::ChangeSummary> diff_directory(const store::Host& host, const store::State& state,
                                                const store::StoredSandbox& sandbox,
                                                const workspace::DiffRequest& request,
                                                const workspace::TextSink& sink);

}  // namespace redoubt::lifecycle
