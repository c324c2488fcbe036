#pragma once

#include <cstdint>
#include <string>

#include "base/text.h"

namespace redoubt::backend {

// A program that started in a sandbox. Ids and paths are as the sandbox sees them.
struct ExecRecord {
  Strings argv;
  bool argv_truncated = false;
  std::string exe;
  std::string script;  // where `exe` is its interpreter
  // Set only for a program or script that has no path, such as a memfd.
  std::string exe_sha256;
  std::string script_sha256;
  std::string cwd;
  uint64_t pid = 0;
  uint64_t ppid = 0;
  // Read from the kernel once the program had loaded. Otherwise it is only what was asked for.
  bool verified = false;
  bool is_32_bit = false;  // and so killed at its first system call
  // If set, the whole record comes from a microVM's kernel, and the host cannot check it.
  bool is_from_guest = false;

  static void fields(auto& self, auto& visit) {
    visit(self.argv, self.argv_truncated, self.exe, self.script, self.exe_sha256,
          self.script_sha256, self.cwd, self.pid, self.ppid, self.verified, self.is_32_bit,
          self.is_from_guest);
  }
};

}  // namespace redoubt::backend
