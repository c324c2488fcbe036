// The requests of a FileServer that change nothing.
#include <dirent.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "backend/microvm/relay/file_server.h"

namespace redoubt::backend {

using wire_protocol::kMaxFileTransfer;

FileServer::Reply FileServer::begin(FileRequest& request) {
  constexpr uint32_t kMinorVersion = 31;
  const auto offer = TRY(request.take<fuse_init_in>(4 * sizeof(uint32_t)));
  // There is no write-back cache: what a program has written is in the layer when its call returns.
  const uint32_t wanted = FUSE_ASYNC_READ | FUSE_ATOMIC_O_TRUNC | FUSE_BIG_WRITES |
                          FUSE_AUTO_INVAL_DATA | FUSE_PARALLEL_DIROPS | FUSE_MAX_PAGES |
                          (is_fixed() ? FUSE_CACHE_SYMLINKS : 0) | FUSE_DO_READDIRPLUS |
                          FUSE_READDIRPLUS_AUTO;
  return packed(fuse_init_out{.major = FUSE_KERNEL_VERSION,
                              .minor = kMinorVersion,
                              .max_readahead = offer.max_readahead,
                              .flags = offer.flags & wanted,
                              .max_background = 32,
                              .congestion_threshold = 24,
                              .max_write = kMaxFileTransfer,
                              .time_gran = 1,
                              .max_pages = kMaxFileTransfer / (4 * kKiB)});
}

FileServer::Reply FileServer::look_up(FileRequest& request) {
  const Entry entry = TRY(take_entry(request.node(), request));
  Reply found = describe(entry);
  if (found || !found.error().is_not_found()) return found;
  nodes_.remove(entry.place);
  // A reply with node id 0 lets the guest cache a negative dentry.
  return packed(fuse_entry_out{.entry_valid = seconds_valid()});
}

FileServer::Reply FileServer::get_attributes(FileRequest& request) {
  const Fd file = TRY(locate(request.node()));
  return packed(fuse_attr_out{.attr_valid = seconds_valid(),
                              .attr = attributes_of(TRY(file_status(file.get())))});
}

FileServer::Reply FileServer::read_link(FileRequest& request) {
  return redoubt::read_link(TRY(locate(request.node())).get(), "");
}

FileServer::Reply FileServer::open_file(FileRequest& request) {
  if (is_fixed()) return fail_with_errno(ENOSYS, "files need no opening");
  const auto how = TRY(request.take<fuse_open_in>());
  Fd file =
      TRY(reopen(request.node(), S_IFREG, static_cast<int>(how.flags & (O_ACCMODE | O_TRUNC))));
  return packed(keep_open(request.node(), std::move(file), FOPEN_KEEP_CACHE));
}

FileServer::Reply FileServer::open_directory(FileRequest& request) {
  if (is_fixed()) return fail_with_errno(ENOSYS, "directories need no opening");
  return packed(keep_open(request.node(), TRY(reopen(request.node(), S_IFDIR, O_RDONLY)), 0));
}

FileServer::Reply FileServer::read_file(FileRequest& request) {
  const auto part = TRY(request.take<fuse_read_in>());
  if (part.size > kMaxFileTransfer) return fail_with_errno(EINVAL, "that is too much at once");
  const Fd file = TRY(file_for(request.node(), part.fh, S_IFREG));
  std::string bytes(part.size, '\0');
  const ssize_t count =
      pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(part.offset));
  TRY(check(count, "read"));
  bytes.resize(count);
  return bytes;
}

FileServer::Reply FileServer::list(FileRequest& request, bool with_attributes) {
  const auto part = TRY(request.take<fuse_read_in>());
  // An unlinked directory may have been one that is_closed, so it lists nothing.
  if (const auto path = nodes_.path_of(request.node()); !path || is_closed(*path))
    return std::string();
  const Fd directory = TRY(file_for(request.node(), part.fh, S_IFDIR));
  TRY(check(lseek(directory.get(), static_cast<off_t>(part.offset), SEEK_SET), "seek"));
  alignas(dirent64) std::array<char, 4 * kKiB> buffer;
  const ssize_t length = getdents64(directory.get(), buffer.data(), buffer.size());
  TRY(check(length, "list"));
  FileStatus numbered = TRY(file_status(directory.get()));
  std::string listing;
  for (ssize_t at = 0; at < length;) {
    const auto* raw = reinterpret_cast<const dirent64*>(&buffer[at]);
    at += raw->d_reclen;
    const std::string name = raw->d_name;
    const size_t end = listing.size() + (with_attributes ? sizeof(fuse_entry_out) : 0) +
                       FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET + name.size());
    if (end > part.size) break;
    if (with_attributes)
      listing += packed(enter(directory.get(), {request.node(), name}).value_or(fuse_entry_out{}));
    numbered.st_ino = raw->d_ino;
    listing += packed(attributes_of(numbered).ino) + packed(raw->d_off);
    listing += packed(static_cast<uint32_t>(name.size())) + packed(uint32_t{raw->d_type}) + name;
    listing.resize(end);
  }
  return listing;
}

FileServer::Reply FileServer::release(FileRequest& request) {
  open_.erase({request.node(), TRY(request.take<fuse_release_in>()).fh});
  return std::string();
}

FileServer::Reply FileServer::measure(FileRequest& request) {
  struct statvfs usage{};
  TRY(check(fstatvfs(TRY(locate(request.node())).get(), &usage), "statfs"));
  return packed(fuse_kstatfs{.blocks = usage.f_blocks,
                             .bfree = usage.f_bfree,
                             .bavail = usage.f_bavail,
                             .files = usage.f_files,
                             .ffree = usage.f_ffree,
                             .bsize = static_cast<uint32_t>(usage.f_bsize),
                             .namelen = NAME_MAX,
                             .frsize = static_cast<uint32_t>(usage.f_frsize)});
}

}  // namespace redoubt::backend
