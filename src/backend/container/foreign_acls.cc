#include "backend/container/foreign_acls.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <unistd.h>

#include <cstring>

#include "base/file.h"

namespace redoubt::backend {

std::string without_foreign_entries(std::string acl, Identity own) {
  posix_acl_xattr_entry entry{};
  for (size_t at = sizeof(posix_acl_xattr_header); at + sizeof entry <= acl.size();
       at += sizeof entry) {
    std::memcpy(&entry, &acl[at], sizeof entry);
    if (entry.e_id != UINT32_MAX || (entry.e_tag != ACL_USER && entry.e_tag != ACL_GROUP)) continue;
    entry.e_id = entry.e_tag == ACL_USER ? own.uid : own.gid;
    entry.e_perm = 0;
    std::memcpy(&acl[at], &entry, sizeof entry);
  }
  return acl;
}

void mend_acl(const WatchedCall& call, const CallListener& listener, Identity own) {
  const auto address = static_cast<off_t>(call.arguments[2]);
  const uint64_t size = call.arguments[3];
  if (size > XATTR_SIZE_MAX ||
      !call.text_at(call.arguments[1], XATTR_NAME_MAX).starts_with("system.posix_acl_")) {
    return;
  }
  // While the call still waits, its thread id cannot have passed to a process outside.
  const auto memory = open_file(concat("/proc/", call.thread, "/mem"), O_RDWR);
  if (!memory || !listener.is_waiting(call.id)) return;
  std::string acl(size, '\0');
  if (pread(memory->get(), acl.data(), size, address) != static_cast<ssize_t>(size)) return;
  const std::string mended = without_foreign_entries(acl, own);
  if (mended != acl) ignore_failure(check(pwrite(memory->get(), mended.data(), size, address), ""));
}

}  // namespace redoubt::backend
