#pragma once

#include "client/types.h"

namespace redoubt::cli {

// The report of --trace-missing, on standard error.
void say_missing(const store::Host& host, const client::RunOutcome& outcome);

}  // namespace redoubt::cli
