#include "confine/capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace redoubt::confine {
namespace {

struct NamedCapability {
  int number;
  const char* name;
};

// Each acts only on the files, processes and ports of the sandbox's own namespaces.
constexpr NamedCapability kOfRoot[] = {{CAP_CHOWN, "CHOWN"},
                                       {CAP_DAC_OVERRIDE, "DAC_OVERRIDE"},
                                       {CAP_FOWNER, "FOWNER"},
                                       {CAP_FSETID, "FSETID"},
                                       {CAP_KILL, "KILL"},
                                       {CAP_SETGID, "SETGID"},
                                       {CAP_SETUID, "SETUID"},
                                       {CAP_SETPCAP, "SETPCAP"},
                                       {CAP_NET_BIND_SERVICE, "NET_BIND_SERVICE"}};

// The last two are for setfsuid and setfsgid; no worker's filter allows setuid.
constexpr uint32_t kOverFiles = CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) |
                                CAP_TO_MASK(CAP_FOWNER) | CAP_TO_MASK(CAP_FSETID) |
                                CAP_TO_MASK(CAP_LEASE) | CAP_TO_MASK(CAP_SETUID) |
                                CAP_TO_MASK(CAP_SETGID);

using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

Result<> write_sets(CapabilitySets sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  return check(syscall(SYS_capset, &header, sets.data()), "cannot drop capabilities");
}

Result<> forbid_new_privileges() {
  return check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot set no_new_privs");
}

}  // namespace

uint64_t root_capabilities() {
  uint64_t mask = 0;
  for (const NamedCapability& capability : kOfRoot) mask |= uint64_t{1} << capability.number;
  return mask;
}

Strings root_capability_names() {
  Strings names;
  for (const NamedCapability& capability : kOfRoot) names.emplace_back(capability.name);
  return names;
}

Result<> drop_bounding_set(uint64_t kept) {
  // The kernel may know more capabilities than our headers do. EINVAL marks the end of its list.
  int capability = 0;
  for (; (kept & 1) != 0 || prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; kept >>= 1)
    ++capability;
  if (errno == EINVAL && capability > CAP_AUDIT_READ) return {};
  return fail_errno("cannot drop capability ", capability);
}

Result<> set_capabilities(uint64_t kept) {
  const auto low = static_cast<uint32_t>(kept);
  const auto high = static_cast<uint32_t>(kept >> 32);
  return write_sets(
      {{{.effective = low, .permitted = low}, {.effective = high, .permitted = high}}});
}

Result<> drop_privileges() {
  TRY(set_capabilities(0));
  return forbid_new_privileges();
}

Result<> keep_only_file_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  CapabilitySets sets{};
  TRY(check(syscall(SYS_capget, &header, sets.data()), "cannot read capabilities"));
  TRY(set_capabilities(sets[0].effective & kOverFiles));
  // With no_new_privs, an execve by root regains no capability.
  return forbid_new_privileges();
}

Result<> pass_on_file_capabilities() {
  TRY(write_sets(
      {{{.effective = kOverFiles, .permitted = kOverFiles, .inheritable = kOverFiles}}}));
  for (unsigned capability = 0; capability <= CAP_LEASE; ++capability) {
    if ((kOverFiles & (1U << capability)) == 0) continue;
    TRY(check(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0),
              "cannot pass on a capability"));
  }
  return {};
}

Result<> hide_memory() {
  return check(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "cannot protect the memory of the process");
}

}  // namespace redoubt::confine
