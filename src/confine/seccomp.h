#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

// Installs the filters that rules/ describes. Each needs no_new_privs, or CAP_SYS_ADMIN.
namespace redoubt::confine {

struct SandboxFilter {
  bool cpus_pinned = false;
  bool has_root = false;
  std::vector<uint32_t> also_watched;  // system call numbers
};

// Returns the seccomp notification descriptor, which receives the calls that are watched.
Result<Fd> install_sandbox_filter(const SandboxFilter& wanted);

enum class SyscallFilter : uint8_t {
  kStreams,
  kGateway,
  kPublisher,
  kGit,
  kUnpack,
  kPack,
  kWorkspace
};
Result<> install_filter(SyscallFilter filter);

// Returns the compiled filter, changed so that any of `calls` that it allows notifies the
// supervisor first.
std::string also_watching(std::string_view filter, std::span<const uint32_t> calls);
// Likewise, so that setting an attribute with the size of an ACL that names someone does.
std::string watching_acls(std::string_view filter);
// Likewise, so that a chown to any other id fails with EPERM, as it does for an ordinary user. For
// an unmapped id the kernel says EINVAL, which fakeroot and others do not expect.
std::string for_one_user(std::string_view filter, uid_t uid, gid_t gid);

}  // namespace redoubt::confine
