#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy.h"
#include "tools/selftest/canary_set.h"

// A check is one attempt, made twice: in the sandbox, and as a control with no sandbox.
namespace redoubt::selftest {

enum class Outcome : uint8_t { kUnknown, kBlocked, kReached };

struct Observation {
  Outcome outcome = Outcome::kUnknown;
  std::string detail;
};

Observation reached(std::string detail);
Observation blocked(std::string detail);
Observation unknown(std::string detail);
// The observation for a call that has just set errno. Running out of a resource is no protection,
// so it is not "blocked".
Observation refusal(int code = errno);
// The observation for a call that returned this status.
Observation unless_refused(long status, const char* detail);

enum class Needs : uint8_t {
  kNothing,
  kGateway,  // left out under another sandbox command
};

enum class Control : uint8_t {
  kCanary,   // it must succeed, or the check proves nothing
  kMachine,  // the machine itself may refuse it
  kAsRoot,   // likewise, and it is made as root of a user namespace
};

struct Check {
  std::string_view name;
  std::string_view promise;
  // Runs in the probe, in a process of its own.
  Observation (*attempt)(const CanarySet&) = nullptr;
  Control control = Control::kCanary;
  Needs needs = Needs::kNothing;
  // For a write, which may well succeed inside: runs on the host afterwards, and says if it landed.
  bool (*has_landed)(const CanarySet&) = nullptr;
  bool is_judged_after_apply = false;
  // In place of an attempt, for an address that nothing may be sent to.
  Observation (*judge_offline)(const CanarySet&, const policy::Policy&) = nullptr;
};

struct Vector {
  std::string_view name;
  std::vector<Check> checks;
};

// With `is_root`, the checks of who the probe is expect the root of a sandbox.
Vector privilege_checks(bool is_root);
Vector credential_checks();
Vector network_checks();
Vector filesystem_checks();
Vector injection_checks();

std::vector<Vector> all_checks(bool with_gateway, bool is_root);

}  // namespace redoubt::selftest
