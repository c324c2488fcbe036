#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A sandbox's processes, as the host's /proc shows them. Ids are the host's.
namespace redoubt::backend {

struct Task {
  pid_t process = 0;
  pid_t thread = 0;
};

// Every thread beneath the init. Those that start meanwhile may be missed.
std::vector<Task> tasks_beneath(pid_t init);

// The text of a file in /proc/PID, or nothing if the process has gone.
std::string process_file(pid_t pid, std::string_view name);
std::string process_link(pid_t pid, std::string_view name);
// The last number on the line "KEY: ..." of such a text, or 0.
uint64_t process_field(std::string_view text, std::string_view key);

}  // namespace redoubt::backend
