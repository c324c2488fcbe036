#pragma once

#include <linux/filter.h>

#include <vector>

#include "base/result.h"
#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {

// `architecture` is "x86_64" or "aarch64". A system call of any other ABI kills the process.
Result<std::vector<sock_filter>> compile_filter(const SyscallPolicy& policy,
                                                const std::string& architecture);

}  // namespace redoubt::confine
