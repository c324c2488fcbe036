#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"

// Installs the filters that rules/ describes. Each needs no_new_privs, or CAP_SYS_ADMIN.
namespace redoubt::confine {

// Returns the seccomp notification descriptor. It receives the calls that the rules watch, and
// `also_watched`, which are system call numbers.
Result<Fd> install_sandbox_filter(bool cpus_pinned, std::span<const uint32_t> also_watched);

enum class SyscallFilter : uint8_t { kStreams, kGateway, kPublisher, kGit, kUnpack, kWorkspace };
Result<> install_filter(SyscallFilter filter);

// Returns the compiled filter, changed so that any of `calls` that it allows notifies the
// supervisor first.
std::string also_watching(std::string_view filter, std::span<const uint32_t> calls);

}  // namespace redoubt::confine
