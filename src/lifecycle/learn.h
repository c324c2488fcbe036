#pragma once

#include "base/directory.h"

namespace redoubt::lifecycle {

// A policy with the narrowest rules that cover what a sandbox's journal has as allowed, and with
// what it has as refused in comments. It reads the journal and nothing else.
Result<std::string> learn_policy(const Directory& state, const std::string& id);

}  // namespace redoubt::lifecycle
