#pragma once

#include "supervisor/run.h"

namespace redoubt::cli {

// The report of --trace-missing, on standard error.
void say_missing(const store::Host& host, const supervisor::RunOutcome& outcome);

}  // namespace redoubt::cli
