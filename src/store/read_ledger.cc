#include "store/read_ledger.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace redoubt::store {
namespace {

using SharedAccount = std::atomic_ref<policy::ReadAccount>;
// A lock would be this process's own, and keep no other out.
static_assert(SharedAccount::is_always_lock_free);

constexpr int kLedgerFlags = O_RDWR | O_CREAT;

}  // namespace

Result<> ReadLedger::begin_run(const Directory& sandbox, const std::string& shared) {
  if (shared.empty() && sandbox.has(kInheritedName))
    return sandbox.move(kInheritedName, sandbox, kName);
  TRY(sandbox.remove(kName));
  if (shared.empty()) return {};
  TRY(sandbox.remove(kInheritedName));
  TRY(open_file(shared, kLedgerFlags, 0600));
  TRY(check(linkat(AT_FDCWD, shared.c_str(), sandbox.fd(), kName, 0),
            "cannot share the read budget in ", shared));
  return {};
}

Result<> ReadLedger::share_with_fork(const Directory& original, const Directory& fork) {
  const char* name = original.has(kInheritedName) ? kInheritedName : kName;
  TRY(original.open_file(name, kLedgerFlags, 0600));
  TRY(fork.remove(kName));
  TRY(fork.remove(kInheritedName));
  TRY(check(linkat(original.fd(), name, fork.fd(), kInheritedName, 0),
            "cannot share the read budget in ", original.path_of(name)));
  return {};
}

Result<ReadLedger> ReadLedger::open(const Directory& sandbox) {
  constexpr size_t kSize = sizeof(policy::ReadAccount);
  const Fd file = TRY(sandbox.open_file(kName, kLedgerFlags, 0600));
  // On a full disk, a write to a mapped hole would be a SIGBUS.
  if (const int code = posix_fallocate(file.get(), 0, kSize); code != 0)
    return fail_with_errno(code, "cannot write " + sandbox.path_of(kName));
  void* mapped = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapped == MAP_FAILED) return fail_errno("cannot map ", sandbox.path_of(kName));
  return ReadLedger(static_cast<policy::ReadAccount*>(mapped));
}

void ReadLedger::Unmap::operator()(policy::ReadAccount* account) const {
  munmap(account, sizeof *account);
}

policy::ReadAccount ReadLedger::account() const {
  return SharedAccount(*mapped_).load();
}

std::optional<uint64_t> ReadLedger::charge(const policy::ReadChoice& choice,
                                           uint64_t budget_bytes) {
  for (policy::ReadAccount before = account();;) {
    policy::ReadAccount after = before;
    const std::optional<uint64_t> price = after.charge(choice, budget_bytes);
    if (!price || SharedAccount(*mapped_).compare_exchange_weak(before, after)) return price;
  }
}

}  // namespace redoubt::store
