#pragma once

#include <vector>

#include "store/host.h"
#include "tools/selftest/doctor/finding.h"

namespace redoubt::selftest {

// What this machine offers a sandbox. It changes no setting, and opens no hypervisor's device.
std::vector<Finding> examine_machine(const store::Host& host);

}  // namespace redoubt::selftest
