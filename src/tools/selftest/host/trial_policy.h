#pragma once

#include <string>

#include "base/process.h"
#include "policy/policy.h"
#include "tools/selftest/canary_set.h"

namespace redoubt::selftest {

// Beside the policy file.
constexpr const char* kRootCertificateFile = "canary-root.pem";

// The policy file of the selftest's sandbox: grants for the canary hosts, and the user's own grants
// with canaries in place of all that is real. Their hosts lead to the canary server, their secrets
// are made up, and their paths beneath `homes` are in the canary home.
// It adds the hosts to try to the canary set, and the variables that the policy reads to
// `environment`.
std::string write_trial_policy(const policy::Policy& users, const Strings& homes,
                               CanarySet& canaries, Environment& environment);

}  // namespace redoubt::selftest
