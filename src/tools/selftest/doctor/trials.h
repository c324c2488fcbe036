#pragma once

#include <string>

#include "base/json.h"
#include "store/host.h"

// Each tries one thing as a run does it, in a process that is then thrown away.
namespace redoubt::selftest {

Result<> try_namespaces();
Result<> try_kernel_filesystems();
Result<> try_redirect();
Result<> try_seccomp();

struct TrialRun {
  JsonValue start;  // its journal's first record
  std::string notices;
};
// A whole sandbox, on the filesystem of the user's state, with none of their policy or history.
Result<TrialRun> try_sandbox(const store::Host& host, const Strings& flags);

}  // namespace redoubt::selftest
