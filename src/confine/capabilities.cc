#include "confine/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace redoubt::confine {

Result<> drop_bounding_set() {
  // The kernel may know more capabilities than our headers do. EINVAL marks the end of its list.
  int capability = 0;
  while (prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0) ++capability;
  if (errno == EINVAL && capability > CAP_AUDIT_READ) return {};
  return fail_errno("cannot drop capability ", capability);
}

Result<> drop_privileges() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  TRY(check(syscall(SYS_capset, &header, none.data()), "cannot drop capabilities"));
  return check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot set no_new_privs");
}

Result<> keep_only_file_capabilities() {
  // The last two are for setfsuid and setfsgid; no worker's filter allows setuid.
  constexpr uint32_t kOverFiles = CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) |
                                  CAP_TO_MASK(CAP_FOWNER) | CAP_TO_MASK(CAP_FSETID) |
                                  CAP_TO_MASK(CAP_LEASE) | CAP_TO_MASK(CAP_SETUID) |
                                  CAP_TO_MASK(CAP_SETGID);
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  TRY(check(syscall(SYS_capget, &header, sets.data()), "cannot read capabilities"));
  const uint32_t kept = sets[0].effective & kOverFiles;
  sets = {{{.effective = kept, .permitted = kept}}};
  TRY(check(syscall(SYS_capset, &header, sets.data()), "cannot drop capabilities"));
  // With no_new_privs, an execve by root regains no capability.
  return check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot set no_new_privs");
}

Result<> hide_memory() {
  return check(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "cannot protect the memory of the process");
}

}  // namespace redoubt::confine
