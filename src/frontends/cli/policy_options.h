#pragma once

#include "frontends/cli/arguments.h"
#include "policy/flags.h"

namespace redoubt::cli {

// The options that shape a policy, followed by a command's own.
std::vector<Option> with_policy_options(const std::vector<Option>& own);
policy::PolicyFlags policy_flags(const Arguments& arguments);

}  // namespace redoubt::cli
