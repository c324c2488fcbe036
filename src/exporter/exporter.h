#pragma once

#include "base/directory.h"

namespace redoubt::exporter {

// The process that a journal::Delivery starts. Gives the exit status.
int run_exporter();

// Sends all that the collector has not got yet, and gives how many records that was.
Result<size_t> send_outbox(const Directory& state);

}  // namespace redoubt::exporter
