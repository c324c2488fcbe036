#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/fd.h"

namespace redoubt {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();
// Empty where the variable is not set.
std::string variable(const Environment& environment, std::string_view name);
Strings assignments(const Environment& environment);

// The argv or envp array for execve. It points into `strings`.
std::vector<char*> c_strings(const Strings& strings);

// The first executable of that name on a search path, or nothing.
std::string find_program(const std::string& name, std::string_view search_path);

// A search path without its relative entries and those within a tree that a sandbox can change.
std::string search_path_outside(std::string_view search_path, const std::string& tree);

// Before an exec: makes these the descriptors 0, 1, 2 and so on, and has all others closed. -1
// stands for /dev/null.
Result<> place_descriptors(const std::vector<int>& descriptors);
// Unblocks all signals and gives each its default action.
void reset_signals();
// A wait status as a shell reports it: the exit code, or 128 plus the signal.
int shell_status(int wait_status);
// Waits for a child and returns its shell_status.
int wait_for_exit(pid_t pid);

struct Program {
  std::string path;
  Strings arguments;  // with the program's name first
  Environment environment;
  std::vector<int> descriptors = {-1, -1, -1};  // as for place_descriptors
  std::string directory = "/";
  // Runs in the child just before exec, to confine it.
  std::function<Result<>()> prepare;
};

// Starts a helper on the host, which is killed when the calling thread ends.
Result<pid_t> spawn(const Program& program);

struct ProgramOutput {
  int status = 0;
  std::string text;
};
// Runs a helper to its end, and collects its standard output.
Result<ProgramOutput> run_for_output(Program program, size_t limit);

// A memfd with these bytes, positioned at its start.
Result<Fd> memory_file(std::string_view bytes, bool executable = false);

}  // namespace redoubt
