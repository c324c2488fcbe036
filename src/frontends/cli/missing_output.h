#pragma once

#include "launch/run.h"

namespace redoubt::cli {

// The report of --trace-missing, on standard error.
void say_missing(const store::Host& host, const launch::RunOutcome& outcome);

}  // namespace redoubt::cli
