#pragma once

#include <thread>

// For when a sandbox has to end, and whoever reads redoubt's output has stopped reading.
namespace redoubt::terminal {

// If this stream is full, discards all that is written to it from now on, and returns true.
bool discard_if_stalled(int stream);
// Interrupts a thread's blocked write with a signal, so that the retry is discarded.
void interrupt_write(std::thread& thread);

}  // namespace redoubt::terminal
