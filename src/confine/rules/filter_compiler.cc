#include "confine/rules/filter_compiler.h"

#include <seccomp.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "base/file.h"
#include "base/process.h"

namespace redoubt::confine {
namespace {

using Context = std::unique_ptr<void, decltype(&seccomp_release)>;
using Comparisons = std::vector<scmp_arg_cmp>;

Result<> check_library(int status, std::string_view what) {
  if (status < 0) return fail_with_errno(-status, concat("libseccomp cannot take ", what));
  return {};
}

Result<Context> make_context(uint32_t architecture, uint32_t default_action) {
  Context context(seccomp_init(default_action), seccomp_release);
  if (!context) return fail("libseccomp cannot start a filter");
  if (architecture != seccomp_arch_native()) {
    TRY(check_library(seccomp_arch_add(context.get(), architecture), "the architecture"));
    TRY(check_library(seccomp_arch_remove(context.get(), SCMP_ARCH_NATIVE), "the architecture"));
  }
  TRY(check_library(seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
                    "the action for other architectures"));
  return context;
}

// libseccomp compares an argument with one value, so lists become every combination of them.
std::vector<Comparisons> combinations(const std::vector<ArgumentTest>& tests) {
  std::vector<Comparisons> all(1);
  for (const ArgumentTest& test : tests) {
    std::vector<Comparisons> longer;
    for (const uint64_t value : test.values) {
      for (Comparisons comparisons : all) {
        comparisons.push_back({.arg = test.argument,
                               .op = SCMP_CMP_MASKED_EQ,
                               .datum_a = test.mask,
                               .datum_b = value});
        longer.push_back(std::move(comparisons));
      }
    }
    all = std::move(longer);
  }
  return all;
}

Result<> add_rule(const Context& context, uint32_t architecture, const SyscallRule& rule,
                  uint32_t action) {
  for (const std::string& name : split(rule.calls, ' ')) {
    const int call = seccomp_syscall_resolve_name(name.c_str());
    if (call == __NR_SCMP_ERROR) return fail("there is no system call " + name);
    if (seccomp_syscall_resolve_name_arch(architecture, name.c_str()) < 0) continue;
    for (const Comparisons& comparisons : combinations(rule.when)) {
      TRY(check_library(
          seccomp_rule_add_array(context.get(), action, call,
                                 static_cast<unsigned>(comparisons.size()), comparisons.data()),
          name));
    }
  }
  return {};
}

Result<std::vector<sock_filter>> export_program(const Context& context) {
  constexpr uint32_t kBinarySearch = 2;
  TRY(check_library(seccomp_attr_set(context.get(), SCMP_FLTATR_CTL_OPTIMIZE, kBinarySearch),
                    "the optimisation level"));
  const Fd file = TRY(memory_file(""));
  TRY(check_library(seccomp_export_bpf(context.get(), file.get()), "the filter"));
  TRY(check(lseek(file.get(), 0, SEEK_SET), "cannot rewind the filter"));
  const std::string bytes = TRY(read_all(file.get(), kMiB));
  std::vector<sock_filter> program(bytes.size() / sizeof(sock_filter));
  std::memcpy(program.data(), bytes.data(), program.size() * sizeof(sock_filter));
  return program;
}

}  // namespace

Result<std::vector<sock_filter>> compile_filter(const SyscallPolicy& policy,
                                                const std::string& architecture) {
  const uint32_t token = seccomp_arch_resolve_name(architecture.c_str());
  if (token == 0) return fail("there is no architecture " + architecture);

  const Context refusals = TRY(make_context(token, SCMP_ACT_ALLOW));
  for (const SyscallRule& rule : policy.refused) {
    TRY(add_rule(refusals, token, rule, SCMP_ACT_ERRNO(rule.error)));
  }
  const Context allowlist = TRY(make_context(token, SCMP_ACT_ERRNO(ENOSYS)));
  for (const SyscallRule& rule : policy.watched) {
    TRY(add_rule(allowlist, token, rule, SCMP_ACT_NOTIFY));
  }
  for (const SyscallRule& rule : policy.allowed) {
    TRY(add_rule(allowlist, token, rule, SCMP_ACT_ALLOW));
  }

  // One libseccomp filter cannot both allow a call and refuse some of its arguments. So there are
  // two, and wherever the first would allow, it jumps to the second.
  std::vector<sock_filter> program = TRY(export_program(refusals));
  for (size_t at = 0; at < program.size(); ++at) {
    if (program[at].code == (BPF_RET | BPF_K) && program[at].k == SCMP_ACT_ALLOW) {
      program[at] = {.code = BPF_JMP | BPF_JA, .k = static_cast<uint32_t>(program.size() - at - 1)};
    }
  }
  for (const sock_filter& instruction : TRY(export_program(allowlist))) {
    program.push_back(instruction);
  }
  return program;
}

}  // namespace redoubt::confine
