// Runs the compiled filters as the kernel would, for both architectures.

#include <linux/audit.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>

#include <array>
#include <cstring>
#include <set>

#include <gtest/gtest.h>

#include "confine/gateway_descriptors.h"
#include "confine/rules/filter_compiler.h"
#include "confine/seccomp.h"

namespace redoubt::confine {
namespace {

using CallArguments = std::array<uint64_t, 6>;

constexpr uint32_t kAllowed = SCMP_ACT_ALLOW;
constexpr uint32_t kWatched = SCMP_ACT_NOTIFY;
constexpr uint32_t kForbidden = SCMP_ACT_ERRNO(EPERM);
constexpr uint32_t kUnknown = SCMP_ACT_ERRNO(ENOSYS);
constexpr uint64_t kUpperHalf = uint64_t{1} << 32;

class Filter {
 public:
  Filter(const SyscallPolicy& policy, const std::string& architecture)
      : program_(compile_filter(policy, architecture).value()),
        architecture_(seccomp_arch_resolve_name(architecture.c_str())) {}

  Filter also_watching(const std::vector<uint32_t>& calls) const {
    const std::string bytes = confine::also_watching(
        {reinterpret_cast<const char*>(program_.data()), program_.size() * sizeof(sock_filter)},
        calls);
    Filter changed = *this;
    changed.program_.resize(bytes.size() / sizeof(sock_filter));
    std::memcpy(changed.program_.data(), bytes.data(), bytes.size());
    return changed;
  }

  // Negative where this architecture has no such call.
  int number_of(const std::string& name) const {
    return seccomp_syscall_resolve_name_arch(architecture_, name.c_str());
  }

  uint32_t operator()(const std::string& name, const CallArguments& arguments = {}) const {
    EXPECT_GE(number_of(name), 0) << name;
    return run(architecture_, number_of(name), arguments);
  }

  uint32_t operator()(int number) const { return run(architecture_, number, {}); }

  uint32_t run(uint32_t architecture, int number, const CallArguments& arguments) const {
    seccomp_data call{.nr = number, .arch = architecture};
    std::memcpy(call.args, arguments.data(), sizeof call.args);
    std::array<uint32_t, sizeof call / 4> words{};
    std::memcpy(words.data(), &call, sizeof call);

    uint32_t value = 0;
    for (size_t at = 0;; ++at) {
      const sock_filter& step = program_.at(at);
      const auto branch = [&](bool holds) { at += holds ? step.jt : step.jf; };
      switch (step.code) {
        case BPF_LD | BPF_ABS:
          value = words.at(step.k / 4);
          break;
        case BPF_ALU | BPF_AND:
          value &= step.k;
          break;
        case BPF_JMP:
          at += step.k;
          break;
        case BPF_JMP | BPF_JEQ:
          branch(value == step.k);
          break;
        case BPF_JMP | BPF_JGT:
          branch(value > step.k);
          break;
        case BPF_JMP | BPF_JGE:
          branch(value >= step.k);
          break;
        case BPF_RET:
          return step.k;
        default:
          ADD_FAILURE() << "unknown instruction " << step.code;
          return 0;
      }
    }
  }

 private:
  std::vector<sock_filter> program_;
  uint32_t architecture_;
};

std::vector<SyscallPolicy> all_policies() {
  return {sandbox_syscalls(), pinned_sandbox_syscalls(), gateway_syscalls(), publisher_syscalls(),
          git_syscalls(),     unpack_syscalls(),         pack_syscalls()};
}

std::vector<SyscallRule> rules_of(const SyscallPolicy& policy) {
  std::vector<SyscallRule> rules = policy.refused;
  rules.insert(rules.end(), policy.watched.begin(), policy.watched.end());
  rules.insert(rules.end(), policy.allowed.begin(), policy.allowed.end());
  return rules;
}

class Filters : public testing::TestWithParam<const char*> {
 protected:
  Filter sandbox_{sandbox_syscalls(), GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, Filters, testing::Values("x86_64", "aarch64"),
                         [](const auto& test) { return test.param; });

TEST_P(Filters, ACallOfAnotherArchitectureKillsTheProcess) {
  constexpr int kX32 = 0x40000000;
  const uint32_t own = seccomp_arch_resolve_name(GetParam());
  for (const SyscallPolicy& policy : all_policies()) {
    const Filter filter(policy, GetParam());
    for (const uint32_t other : {AUDIT_ARCH_X86_64, AUDIT_ARCH_AARCH64, uint32_t{AUDIT_ARCH_I386},
                                 uint32_t{AUDIT_ARCH_ARM}}) {
      EXPECT_EQ(filter.run(other, filter.number_of("write"), {}),
                other == own ? kAllowed : SCMP_ACT_KILL_PROCESS);
    }
    EXPECT_EQ(filter(kX32), own == AUDIT_ARCH_X86_64 ? SCMP_ACT_KILL_PROCESS : kUnknown);
  }
}

TEST_P(Filters, TheGatewayCannotAimASocketAnywhere) {
  const Filter gateway(gateway_syscalls(), GetParam());
  for (const char* call : {"socket", "connect", "bind", "listen", "sendmmsg", "io_uring_setup"})
    EXPECT_EQ(gateway(call, {AF_INET, SOCK_STREAM}), kUnknown) << call;
  EXPECT_EQ(Filter(publisher_syscalls(), GetParam())("connect"), kAllowed);
  for (const uint64_t flags : {MSG_NOSIGNAL + 0, MSG_NOSIGNAL | MSG_FASTOPEN}) {
    const uint32_t wanted = flags == MSG_NOSIGNAL ? kAllowed : kUnknown;
    EXPECT_EQ(gateway("sendto", {3, 0, 0, flags}), wanted);
    EXPECT_EQ(gateway("sendmsg", {kGatewayDnsFd, 0, flags}), wanted);
  }
  EXPECT_EQ(gateway("sendmsg", {3}), kUnknown);
  EXPECT_EQ(gateway("dup3", {3, kGatewayDnsFd}), kUnknown);
  EXPECT_EQ(gateway("setsockopt", {3, IPPROTO_TCP, TCP_NODELAY}), kAllowed);
  EXPECT_EQ(gateway("setsockopt", {3, IPPROTO_TCP, TCP_FASTOPEN_CONNECT}), kUnknown);
  EXPECT_EQ(gateway("setsockopt", {3, IPPROTO_IP, IP_OPTIONS}), kUnknown);
  EXPECT_EQ(gateway("setsockopt", {3, IPPROTO_IPV6, IPV6_RTHDR}), kUnknown);
}

TEST_P(Filters, ACallThatNoRuleNamesGetsEnosys) {
  for (const SyscallPolicy& policy : all_policies()) {
    const Filter filter(policy, GetParam());
    std::set<int> named;
    for (const SyscallRule& rule : rules_of(policy)) {
      for (const std::string& name : split(rule.calls, ' ')) named.insert(filter.number_of(name));
    }
    for (int number = 0; number < 2048; ++number) {
      EXPECT_TRUE(named.contains(number) || filter(number) == kUnknown) << number;
    }
  }
}

TEST_P(Filters, EveryPlainlyAllowedCallGoesThrough) {
  for (const SyscallRule& rule : sandbox_syscalls().allowed) {
    for (const std::string& name : split(rule.calls, ' ')) {
      if (!rule.when.empty() || sandbox_.number_of(name) < 0) continue;
      EXPECT_EQ(sandbox_(name), kAllowed) << name;
    }
  }
}

TEST_P(Filters, NoFilterLetsTheDangerousCallsThrough) {
  const Strings dangerous = split(
      "mount umount2 pivot_root chroot setns fsopen fsconfig fsmount fspick move_mount open_tree "
      "mount_setattr bpf perf_event_open userfaultfd io_uring_setup io_uring_enter "
      "io_uring_register keyctl add_key request_key init_module finit_module delete_module "
      "kexec_load kexec_file_load reboot swapon syslog open_by_handle_at pidfd_getfd clone3 "
      "fanotify_init vmsplice quotactl adjtimex clock_adjtime",
      ' ');
  for (const SyscallPolicy& policy : all_policies()) {
    const Filter filter(policy, GetParam());
    for (const std::string& name : dangerous) {
      EXPECT_TRUE(filter(name) == kForbidden || filter(name) == kUnknown) << name;
    }
  }
}

TEST_P(Filters, NoNamespaceCanBeMade) {
  for (const char* call : {"clone", "unshare"}) {
    EXPECT_EQ(sandbox_(call, {CLONE_FS | CLONE_FILES}), kAllowed);
    for (const uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET,
                                CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP}) {
      EXPECT_EQ(sandbox_(call, {flag | CLONE_FILES}), kForbidden);
      EXPECT_EQ(sandbox_(call, {flag | kUpperHalf}), kForbidden);
    }
  }
}

TEST_P(Filters, NothingCanBeTypedIntoATerminal) {
  EXPECT_EQ(sandbox_("ioctl", {0, TIOCGWINSZ}), kAllowed);
  for (const uint64_t request : {TIOCSTI, TIOCLINUX, TIOCSETD}) {
    EXPECT_EQ(sandbox_("ioctl", {0, request}), kForbidden);
    EXPECT_EQ(sandbox_("ioctl", {0, request | kUpperHalf}), kForbidden);
  }
}

TEST_P(Filters, OnlyOrdinarySocketsCanBeMade) {
  for (uint64_t family = 0; family < 256; ++family) {
    const bool is_ordinary =
        family == AF_UNIX || family == AF_INET || family == AF_INET6 || family == AF_NETLINK;
    for (const uint64_t spelling : {family, family | kUpperHalf}) {
      EXPECT_EQ(sandbox_("socket", {spelling, SOCK_DGRAM | SOCK_CLOEXEC}) == kAllowed, is_ordinary);
      EXPECT_EQ(sandbox_("socketpair", {spelling, SOCK_STREAM}) == kAllowed, family == AF_UNIX);
    }
  }
  EXPECT_EQ(sandbox_("socket", {AF_VSOCK, SOCK_STREAM}), SCMP_ACT_ERRNO(EAFNOSUPPORT));
  EXPECT_NE(sandbox_("socket", {AF_INET, SOCK_RAW}), kAllowed);
  EXPECT_EQ(sandbox_("socket", {AF_INET, SOCK_DGRAM, IPPROTO_ICMP}), kAllowed);
  EXPECT_NE(sandbox_("socket", {AF_INET, SOCK_RAW, IPPROTO_ICMP}), kAllowed);
  EXPECT_NE(sandbox_("socket", {AF_INET, SOCK_PACKET}), kAllowed);
  EXPECT_NE(sandbox_("socket", {AF_INET, SOCK_STREAM, IPPROTO_SCTP}), kAllowed);
  EXPECT_NE(sandbox_("socket", {AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER}), kAllowed);
}

TEST_P(Filters, EveryExecWaitsForTheSupervisor) {
  EXPECT_EQ(sandbox_("execve"), kWatched);
  EXPECT_EQ(sandbox_("execveat"), kWatched);
}

// Arguments that meet each of the rules' conditions, and some that meet none.
std::set<CallArguments> telling_arguments(const SyscallPolicy& policy) {
  std::set<CallArguments> all = {{}, {~0UL, ~0UL, ~0UL, ~0UL, ~0UL, ~0UL}};
  for (const SyscallRule& rule : rules_of(policy)) {
    CallArguments arguments{};
    for (const auto& condition : rule.when) {
      for (const uint64_t value : condition.values) {
        arguments.at(condition.argument) = value;
        all.insert(arguments);
      }
    }
  }
  return all;
}

// A watched call goes through once the supervisor has seen it, so watching must undo no refusal.
TEST_P(Filters, WatchingMoreCallsAllowsNothingMore) {
  const uint32_t own = seccomp_arch_resolve_name(GetParam());
  for (const SyscallPolicy& policy : {sandbox_syscalls(), pinned_sandbox_syscalls()}) {
    const Filter plain(policy, GetParam());
    // Allowed, allowed for some arguments, watched, refused, unlisted, and of the x32 convention.
    std::vector<uint32_t> calls = {1023, 0x40000000};
    for (const char* name : {"sysinfo", "openat", "socket", "clone", "ioctl", "prlimit64", "execve",
                             "sched_setaffinity", "mount", "bpf"})
      calls.push_back(plain.number_of(name));
    const Filter watching = plain.also_watching(calls);
    const auto compare = [&](uint32_t architecture, uint32_t call, const CallArguments& arguments) {
      const uint32_t before = plain.run(architecture, static_cast<int>(call), arguments);
      EXPECT_EQ(watching.run(architecture, static_cast<int>(call), arguments),
                before == kAllowed && contains(calls, call) ? kWatched : before)
          << call;
    };
    for (uint32_t call = 0; call < 1024; ++call) {
      for (const uint32_t architecture : {own, uint32_t{AUDIT_ARCH_I386}, uint32_t{AUDIT_ARCH_ARM}})
        compare(architecture, call, {});
    }
    for (const CallArguments& arguments : telling_arguments(policy)) {
      for (const uint32_t call : calls) compare(own, call, arguments);
      compare(own, plain.number_of("unshare"), arguments);
    }
    EXPECT_EQ(watching("sysinfo"), kWatched);
    EXPECT_EQ(watching("read"), kAllowed);
    EXPECT_EQ(watching("clone", {CLONE_FILES}), kWatched);
    EXPECT_EQ(watching("clone", {CLONE_NEWUSER}), kForbidden);
  }
}

TEST_P(Filters, TheInitsLimitsCannotBeChanged) {
  EXPECT_EQ(sandbox_("prlimit64", {2}), kAllowed);
  EXPECT_EQ(sandbox_("prlimit64", {1}), kForbidden);
  EXPECT_EQ(sandbox_("prlimit64", {1 | kUpperHalf}), kForbidden);
}

TEST_P(Filters, APinnedSandboxCannotChangeItsCpus) {
  EXPECT_EQ(sandbox_("sched_setaffinity"), kAllowed);
  EXPECT_EQ(Filter(pinned_sandbox_syscalls(), GetParam())("sched_setaffinity"), kForbidden);
}

TEST(SyscallRules, EachHasAReason) {
  for (const SyscallPolicy& policy : all_policies()) {
    for (const SyscallRule& rule : rules_of(policy)) EXPECT_FALSE(rule.why.empty()) << rule.calls;
  }
}

TEST(SyscallRules, AMisspeltCallFailsTheBuild) {
  EXPECT_TRUE(compile_filter({.refused = {{.calls = "mount", .error = EPERM}}}, "x86_64"));
  EXPECT_FALSE(compile_filter({.refused = {{.calls = "muont", .error = EPERM}}}, "x86_64"));
}

}  // namespace
}  // namespace redoubt::confine
