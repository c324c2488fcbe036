#pragma once

#include <string>

#include "store/host.h"
#include "tools/selftest/report.h"

namespace redoubt::selftest {

struct Options {
  policy::Policy users_policy;  // tried with canaries in place of all that it names
  Strings run_flags;            // that choose the back end
  bool is_root = false;         // --root, in an image that has only what the probe needs
  std::string wrapper;          // a shell command with {} in it, in place of redoubt's own sandbox
};

// An error means that the canaries could not be set up.
Result<Report> run_selftest(const store::Host& host, const Options& options);

}  // namespace redoubt::selftest
