#pragma once

#include "workspace/host_git.h"
#include "workspace/worker/changes.h"

namespace redoubt::workspace {

// Resolves the conflicts that git would merge: edits to different lines, a change of mode beside an
// edit, and an edit to a file that the other side has renamed. `host` is as for compare_with_host.
// Where git is missing or fails, the conflicts stay and say why.
void merge_changes(LayerChanges& changes, const Layer& layer, const Tree& host, const HostGit& git);

}  // namespace redoubt::workspace
