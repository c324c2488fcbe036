#pragma once

#include <vector>

#include "policy/policy.h"
#include "tools/selftest/report.h"

namespace redoubt::selftest {

// The grants of a policy that turn a protection off or open a way round it. Pure. `homes` are the
// spellings of the user's home directory.
std::vector<Verdict> find_weak_grants(const policy::Policy& policy, const Strings& homes);

}  // namespace redoubt::selftest
