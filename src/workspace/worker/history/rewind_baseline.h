#pragma once

#include "workspace/worker/history/undo_log.h"

namespace redoubt::workspace {

// One path of the host's that an undo is about to put back.
struct RestoredFile {
  bool is_in_project = true;  // or else in its git directory
  std::string path;
  bool stays = false;  // it is a conflict, and is left as it is
  bool was_conflict = false;
  bool is_merged = false;  // `original` has the user's later edits in it
  Version original;
  std::string written;  // the fingerprint of what the apply left
};

// Makes what an apply brought a change of the sandbox's again. The sandbox's files are not touched:
// only its baseline goes back.
Result<> rewind_baseline(LayerList& layers, const UndoLog::Contents& log,
                         const std::vector<RestoredFile>& files);

}  // namespace redoubt::workspace
