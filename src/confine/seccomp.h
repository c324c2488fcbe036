#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"

// Installs the filters that rules/ describes. Each needs no_new_privs.
namespace redoubt::confine {

// Gives the descriptor on which the sandbox's watched calls arrive: those that the rules watch,
// and `also_watched`, which are system call numbers.
Result<Fd> install_sandbox_filter(bool cpus_pinned, std::span<const uint32_t> also_watched);

enum class SyscallFilter : uint8_t { kStreams, kGateway, kPublisher, kGit, kUnpack, kWorkspace };
Result<> install_filter(SyscallFilter filter);

// A compiled filter, changed so that those of `calls` that it allows wait for the supervisor first.
std::string also_watching(std::string_view filter, std::span<const uint32_t> calls);

}  // namespace redoubt::confine
