#pragma once

#include <vector>

#include "backend/diagnosis.h"
#include "tools/selftest/doctor/finding.h"

namespace redoubt::selftest {

// What only the microVM back end needs. KVM's device is looked at, and never opened.
std::vector<Finding> examine_virtualisation(const backend::MachineFacts& machine);

}  // namespace redoubt::selftest
