#pragma once

#include "client/types.h"
#include "frontends/cli/arguments.h"

namespace redoubt::cli {

// The options of every command that starts a sandbox, followed by a command's own.
std::vector<Option> with_sandbox_options(const std::vector<Option>& own);
Result<client::RunRequest> sandbox_request(const Arguments& arguments);

// For a sandbox that has no terminal of its own.
Result<client::RunRequest> long_lived_request(const Arguments& arguments);

constexpr Option kIdleTimeoutOption{"idle-timeout", "TIME|never",
                                    "stop it after this long without use; default: 1h"};
// 0 for never.
Result<uint64_t> idle_timeout(const Arguments& arguments, uint64_t default_ms);

}  // namespace redoubt::cli
