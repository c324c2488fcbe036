#pragma once

#include <vector>

#include "store/host.h"
#include "tools/selftest/doctor/finding.h"

namespace redoubt::cli {

// For `doctor`: a finding for each kind of file in the state directory that has a damaged one, or
// one finding that all are whole. It repairs nothing.
std::vector<selftest::Finding> examine_state_files(const store::Host& host);

}  // namespace redoubt::cli
