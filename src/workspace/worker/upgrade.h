#pragma once

#include "workspace/host_git.h"
#include "workspace/worker/layer.h"

// A layer that release 0.1 made lay over the project itself. It has a listing of the project's
// inodes and a record for some paths, which tell whether the host has changed a file since, but not
// how.
namespace redoubt::workspace {

// Gives an old layer, which has just been given a snapshot, the baseline that its listing implies.
// Where the host has changed a file, the base is unknown, so that stays a conflict. It can be run
// again after an interruption.
Result<> upgrade_layer(LayerList& layers, Layer& layer, const HostGit& git);

}  // namespace redoubt::workspace
