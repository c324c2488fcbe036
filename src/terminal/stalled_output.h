#pragma once

#include <thread>

// For when a sandbox has to end, and whoever reads redoubt's output has stopped reading.
namespace redoubt::terminal {

// If this stream has no room, all that is written to it from now on is thrown away, and this is
// true.
bool discard_if_stalled(int stream);
// Has a thread start its write again, and so notice that.
void interrupt_write(std::thread& thread);

}  // namespace redoubt::terminal
