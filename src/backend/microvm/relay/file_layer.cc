// The requests of a FileServer that let the guest's overlay keep its upper layer here, in the form
// that the host's overlay has it.
#include <fcntl.h>
#include <sys/xattr.h>

#include "backend/microvm/relay/file_server.h"

namespace redoubt::backend {
namespace {

constexpr const char* kOpaque = "user.overlay.opaque";

}  // namespace

// Before a file loses its last name. A program may have opened it before it was copied up, and
// overlayfs then opens the copy anew for each call, even for close.
void FileServer::keep_reachable(const Entry& entry) {
  const uint64_t node = is_layer() ? nodes_.named_only(entry.place) : 0;
  if (node == 0) return;
  auto file = own(openat(entry.directory.get(), entry.name(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (file) unlinked_[node] = std::move(*file);
}

FileServer::Reply FileServer::get_mark(FileRequest& request) {
  const auto wanted = TRY(request.take<fuse_getxattr_in>());
  char value = 0;
  if (TRY(request.take_text()) != kOpaque ||
      getxattr(proc_path(TRY(locate(request.node())).get()).c_str(), kOpaque, &value, 1) != 1) {
    return fail_with_errno(ENODATA, "there is no such attribute");
  }
  return wanted.size == 0 ? packed(fuse_getxattr_out{.size = 1}) : std::string(1, value);
}

// overlayfs's other extended attributes are optional hints, and the host's overlay should not have
// to parse them from a guest.
FileServer::Reply FileServer::set_mark(FileRequest& request) {
  TRY(request.take<fuse_setxattr_in>(FUSE_COMPAT_SETXATTR_IN_SIZE));
  const std::string name = TRY(request.take_text());
  if (!name.starts_with("user.overlay.")) return fail_with_errno(ENOTSUP, "it cannot be kept");
  if (name != kOpaque || request.rest() != "y") return std::string();
  TRY(check(setxattr(proc_path(TRY(locate(request.node())).get()).c_str(), kOpaque, "y", 1, 0),
            "setxattr"));
  return std::string();
}

}  // namespace redoubt::backend
