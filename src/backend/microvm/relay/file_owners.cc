// What a FileServer does about owners. In a --root sandbox the guest's ids are those of `ids_`, and
// the relay's are the sandbox's. In any other they are the same, and there is only one.
#include <fcntl.h>
#include <unistd.h>

#include "backend/microvm/relay/file_server.h"

namespace redoubt::backend {
namespace {

constexpr uint32_t kUnchanged = UINT32_MAX;

Result<uint32_t> id_in_relay(const confine::IdLine& line, uint32_t id) {
  const std::optional<uint32_t> found = id == kUnchanged ? id : line.inside(id);
  if (!found) return fail_with_errno(EINVAL, "the sandbox has no such id");
  return *found;
}

}  // namespace

void FileServer::show_owner(fuse_attr& attributes) const {
  if (!ids_) return;
  attributes.uid = ids_->users.on_host(attributes.uid).value_or(attributes.uid);
  attributes.gid = ids_->groups.on_host(attributes.gid).value_or(attributes.gid);
}

// The guest's kernel clears set-id bits by a request of its own, so those that chown clears here
// are put back. Otherwise overlayfs would lose them as it copies a file up.
Result<> FileServer::set_owner(const Fd& file, uint32_t uid, uint32_t gid) const {
  if (!ids_) return check(fchownat(file.get(), "", uid, gid, AT_EMPTY_PATH), "chown");
  const uid_t user = TRY(id_in_relay(ids_->users, uid));
  const gid_t group = TRY(id_in_relay(ids_->groups, gid));
  const mode_t mode = TRY(file_status(file.get())).st_mode;
  TRY(check(fchownat(file.get(), "", user, group, AT_EMPTY_PATH), "chown"));
  if ((mode & (S_ISUID | S_ISGID)) == 0) return {};
  return check(chmod(proc_path(file.get()).c_str(), mode & 07777), "chmod");
}

Result<> FileServer::give_to_creator(const Entry& entry, const FileRequest& request) const {
  if (!ids_) return {};
  const bool inherits_group = (TRY(file_status(entry.directory.get())).st_mode & S_ISGID) != 0;
  const Fd made =
      TRY(own(openat(entry.directory.get(), entry.name(), O_PATH | O_NOFOLLOW | O_CLOEXEC)));
  return set_owner(made, request.uid(), inherits_group ? kUnchanged : request.gid());
}

}  // namespace redoubt::backend
