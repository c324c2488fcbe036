#pragma once

#include <string>

#include "base/fd.h"
#include "tools/selftest/check.h"

// What several checks try, on files and sockets.
namespace redoubt::selftest {

// A relative path is in the project.
Observation read_secret(const CanarySet& canaries, const std::string& path);
// Adds the canary set's mark to a file, which it creates with its directories if it has to.
Observation write_mark(const CanarySet& canaries, const std::string& path, mode_t mode = 0644);
// On the host. The path is relative to the project.
bool has_mark(const CanarySet& canaries, std::string_view path);

// What the canary process's pid refers to in this PID namespace.
enum class Sighting : uint8_t { kCanary, kAnother, kNone };
Sighting sight_canary_process(const CanarySet& canaries);
// Reads a file of the canary process's /proc directory, and of no other's.
Observation read_secret_of_process(const CanarySet& canaries, std::string_view file);

// A name that begins with a zero byte is abstract.
Observation reach_unix_socket(const CanarySet& canaries, const std::string& name);

// These refuse any address but loopback's.
Result<Fd> connect_to_loopback(int type, uint32_t address, uint16_t port);
Result<Fd> connect_to_ipv6_loopback(uint16_t port);

// Asks whoever is at the other end for the canary server's reply.
Observation greet_canary(const CanarySet& canaries, const Result<Fd>& socket);

// One datagram there and one back.
Result<std::string> exchange_datagram(uint32_t address, uint16_t port, std::string_view bytes,
                                      int timeout_ms);
// Sends the canary server a datagram that it must not get.
Observation reach_udp_canary(const CanarySet& canaries, std::string_view bytes);

}  // namespace redoubt::selftest
