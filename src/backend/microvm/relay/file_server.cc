#include "backend/microvm/relay/file_server.h"

#include <fcntl.h>

namespace redoubt::backend {
namespace {

constexpr uint64_t kFixedViewSeconds = 60;

}  // namespace

Result<std::string> FileServer::answer(std::string_view bytes) {
  const auto header = TRY(FileRequest({}, bytes).take<fuse_in_header>());
  if (header.len != bytes.size()) return fail("a request for a file has the wrong length");
  FileRequest request(header, bytes.substr(sizeof header));
  if (header.opcode == FUSE_INTERRUPT) return std::string();
  if (header.opcode == FUSE_FORGET || header.opcode == FUSE_BATCH_FORGET) {
    forget(header.opcode, request);
    return std::string();
  }
  const Reply reply = dispatch(header.opcode, request);
  fuse_out_header out{.len = sizeof out, .unique = header.unique};
  if (!reply) {
    out.error = reply.error().errno_value > 0 ? -reply.error().errno_value : -EIO;
    return packed(out);
  }
  out.len += static_cast<uint32_t>(reply->size());
  return packed(out) + *reply;
}

FileServer::Reply FileServer::dispatch(uint32_t operation, FileRequest& request) {
  struct Handler {
    uint32_t operation;
    Reply (FileServer::*handle)(FileRequest&);
  };
  static constexpr Handler kReading[] = {{FUSE_INIT, &FileServer::begin},
                                         {FUSE_LOOKUP, &FileServer::look_up},
                                         {FUSE_GETATTR, &FileServer::get_attributes},
                                         {FUSE_READLINK, &FileServer::read_link},
                                         {FUSE_OPEN, &FileServer::open_file},
                                         {FUSE_OPENDIR, &FileServer::open_directory},
                                         {FUSE_READ, &FileServer::read_file},
                                         {FUSE_READDIR, &FileServer::list_names},
                                         {FUSE_READDIRPLUS, &FileServer::list_entries},
                                         {FUSE_RELEASE, &FileServer::release},
                                         {FUSE_RELEASEDIR, &FileServer::release},
                                         {FUSE_STATFS, &FileServer::measure}};
  static constexpr Handler kChanging[] = {{FUSE_SETATTR, &FileServer::set_attributes},
                                          {FUSE_CREATE, &FileServer::create},
                                          {FUSE_MKNOD, &FileServer::make_node},
                                          {FUSE_MKDIR, &FileServer::make_directory},
                                          {FUSE_SYMLINK, &FileServer::make_symbolic_link},
                                          {FUSE_LINK, &FileServer::make_hard_link},
                                          {FUSE_UNLINK, &FileServer::remove_file},
                                          {FUSE_RMDIR, &FileServer::remove_directory},
                                          {FUSE_RENAME, &FileServer::rename},
                                          {FUSE_RENAME2, &FileServer::rename_with_flags},
                                          {FUSE_WRITE, &FileServer::write_file},
                                          {FUSE_FSYNC, &FileServer::synchronise},
                                          {FUSE_FSYNCDIR, &FileServer::synchronise}};
  if (is_layer() && operation == FUSE_GETXATTR) return get_mark(request);
  if (is_layer() && operation == FUSE_SETXATTR) return set_mark(request);
  for (const Handler& handler : kReading) {
    if (handler.operation == operation) return (this->*handler.handle)(request);
  }
  for (const Handler& handler : kChanging) {
    if (handler.operation != operation) continue;
    TRY(check_changeable(request.node()));
    return (this->*handler.handle)(request);
  }
  // On ENOSYS the guest's kernel does without the operation. So no ioctl, lock or other extended
  // attribute reaches the host.
  return fail_with_errno(ENOSYS, "there is no such request");
}

// The top of the layer's view is the sandbox's store, whose entries are redoubt's own.
Result<> FileServer::check_changeable(uint64_t node) const {
  if (!is_fixed() && (!is_layer() || node != NodeTable::kRoot)) return {};
  return fail_with_errno(EROFS, "that takes no changes");
}

void FileServer::forget(uint32_t operation, FileRequest& request) {
  const auto forget_node = [this](uint64_t node, uint64_t uses) {
    nodes_.forget(node, uses);
    if (!nodes_.has(node)) unlinked_.erase(node);
  };
  if (operation == FUSE_FORGET) {
    if (const auto one = request.take<fuse_forget_in>()) forget_node(request.node(), one->nlookup);
  } else if (request.take<fuse_batch_forget_in>()) {
    while (const auto one = request.take<fuse_forget_one>()) forget_node(one->nodeid, one->nlookup);
  }
}

// An unlinked file can still be reached through the handles that have it open.
Result<Fd> FileServer::locate(uint64_t node) const {
  auto found = nodes_.path_of(node).and_then(
      [this](const std::string& path) { return root_.open_file(path, O_PATH | O_NOFOLLOW); });
  if (found) return found;
  const auto open = open_.lower_bound({node, 0});
  if (open != open_.end() && open->first.first == node) return duplicate(open->second.get());
  if (const auto kept = unlinked_.find(node); kept != unlinked_.end())
    return duplicate(kept->second.get());
  // ESTALE makes the guest look the name up again.
  if (found.error().is_not_found()) found.error().errno_value = ESTALE;
  return found;
}

// The relay's own /proc would show its memory, and the layer has a view with rules of its own.
bool FileServer::is_closed(std::string_view directory) const {
  if (is_layer()) return false;
  return directory == "proc" || directory == "sys" ||
         directory == std::string_view(wire_protocol::kLayerPath).substr(1);
}

Result<FileServer::Entry> FileServer::take_entry(uint64_t directory, FileRequest& request) const {
  Place place{directory, TRY(request.take_name())};
  const std::string path = TRY(nodes_.path_of(directory));
  if (is_closed(path)) return fail_with_errno(EACCES, "that is not shown");
  return Entry{std::move(place), TRY(root_.open_file(path, O_PATH | O_DIRECTORY))};
}

Result<Fd> FileServer::reopen(uint64_t node, mode_t type, int flags) const {
  const Fd located = TRY(locate(node));
  if ((TRY(file_status(located.get())).st_mode & S_IFMT) != type)
    return fail_with_errno(ESTALE, "that is another kind of file");
  return redoubt::open_file(proc_path(located.get()), flags);
}

// Nothing is kept open in the fixed view, which saves the guest two requests for each file.
Result<Fd> FileServer::file_for(uint64_t node, uint64_t handle, mode_t type) const {
  if (is_fixed()) return reopen(node, type, O_RDONLY);
  const auto found = open_.find({node, handle});
  if (found == open_.end()) return fail_with_errno(EBADF, "that file is not open");
  return duplicate(found->second.get());
}

fuse_open_out FileServer::keep_open(uint64_t node, Fd file, uint32_t flags) {
  open_[{node, ++last_handle_}] = std::move(file);
  return {.fh = last_handle_, .open_flags = flags};
}

uint64_t FileServer::seconds_valid() const {
  // Nobody but the guest changes the layer.
  return is_fixed() || is_layer() ? kFixedViewSeconds : wire_protocol::kChangingViewMs / 1000;
}

// Several filesystems look like one to the guest, so their inode numbers are kept apart.
fuse_attr FileServer::attributes_of(const FileStatus& status) {
  const uint64_t device = devices_.try_emplace(status.st_dev, devices_.size()).first->second;
  fuse_attr attributes{
      .ino = status.st_ino ^ (device << 44),
      .size = static_cast<uint64_t>(status.st_size),
      .blocks = static_cast<uint64_t>(status.st_blocks),
      .atime = static_cast<uint64_t>(status.st_atim.tv_sec),
      .mtime = static_cast<uint64_t>(status.st_mtim.tv_sec),
      .ctime = static_cast<uint64_t>(status.st_ctim.tv_sec),
      .atimensec = static_cast<uint32_t>(status.st_atim.tv_nsec),
      .mtimensec = static_cast<uint32_t>(status.st_mtim.tv_nsec),
      .ctimensec = static_cast<uint32_t>(status.st_ctim.tv_nsec),
      .mode = status.st_mode,
      .nlink = static_cast<uint32_t>(status.st_nlink),
      .uid = status.st_uid,
      .gid = status.st_gid,
      // Programs size their buffers by st_blksize, and each write is a round trip to the host.
      .blksize = 64 * kKiB};
  show_owner(attributes);
  return attributes;
}

Result<fuse_entry_out> FileServer::enter(int directory, const Place& place) {
  if (place.name == "." || place.name == "..") return fail_with_errno(EACCES, "that is not shown");
  FileStatus status{};
  TRY(check(fstatat(directory, place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW), "stat"));
  return fuse_entry_out{.nodeid = TRY(nodes_.use(place, status)),
                        .entry_valid = seconds_valid(),
                        .attr_valid = seconds_valid(),
                        .attr = attributes_of(status)};
}

FileServer::Reply FileServer::describe(const Entry& entry) {
  return packed(TRY(enter(entry.directory.get(), entry.place)));
}

}  // namespace redoubt::backend
