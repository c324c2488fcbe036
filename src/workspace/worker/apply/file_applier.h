#pragma once

#include "workspace/worker/apply/choice.h"
#include "workspace/worker/history/undo_log.h"

namespace redoubt::workspace {

struct AppliedFiles {
  std::vector<const ChosenFile*> done;
  bool took_a_step = false;
  bool is_out_of_space = false;
};

// Backs up, and then replaces, the host's files. One that fails is reported and joins the choice's
// `staying`.
Result<AppliedFiles> apply_files(Choice& choice, UndoLog& log, ApplyReport& report);

}  // namespace redoubt::workspace
