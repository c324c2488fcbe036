#include "backend/init/file_jobs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "backend/init/user.h"
#include "base/path.h"
#include "ipc/file_stream.h"

namespace redoubt::backend {
namespace {

using init_protocol::JobKind;
using init_protocol::StartJob;

// O_NONBLOCK, so that opening a FIFO does not block.
Result<Fd> open_regular(const std::string& path, int flags, mode_t mode = 0) {
  Fd file = TRY(open_file(path, flags | O_NONBLOCK | O_NOCTTY, mode));
  const mode_t type = TRY(file_status(file.get())).st_mode;
  if (S_ISDIR(type)) return fail_with_errno(EISDIR, "cannot open " + path);
  if (!S_ISREG(type)) return fail_input(path + " is not a regular file");
  return file;
}

Result<> send_file(const std::string& path, const StartJob& request) {
  const Fd file = TRY(open_regular(path, O_RDONLY));
  TRY(check(lseek(file.get(), static_cast<off_t>(request.offset), SEEK_SET), "cannot read ", path));
  TRY(write_all(STDOUT_FILENO, ipc::encode(ipc::FileHead::from("", TRY(file_status(file.get()))))));
  return ipc::send_file_data(STDOUT_FILENO, file.get(), request.length);
}

Result<> receive_file(const std::string& path) {
  ipc::FileStreamReader reader(STDIN_FILENO);
  const ipc::FileHead head = TRY(reader.next_file()).value_or(ipc::FileHead());
  if (!file_status(parent_path(path))) TRY(make_directories(parent_path(path), 0777));
  const Fd file = TRY(open_regular(path, O_WRONLY | O_CREAT | O_TRUNC, 0666));
  if (head.mode != 0) TRY(check(fchmod(file.get(), head.mode), "cannot set the mode of ", path));
  return reader.take_data(
      [&](std::string_view bytes) { return located(write_all(file.get(), bytes), path); });
}

Result<> send_listing(const std::string& path, uint64_t most) {
  const Directory directory = TRY(Directory::open(path));
  std::vector<DirectoryEntry> entries = TRY(directory.entries());
  std::ranges::sort(entries, {}, &DirectoryEntry::name);
  entries.resize(std::min<uint64_t>(entries.size(), most));
  std::string frames;
  for (const DirectoryEntry& entry : entries) {
    const auto status = directory.status(entry.name).value_or(std::nullopt);
    ipc::FileHead head = ipc::FileHead::from(entry.name, status.value_or(FileStatus{}));
    if (head.type == ipc::FileHead::Type::kLink)
      head.target = directory.link_target(entry.name).value_or("");
    frames += ipc::encode(head);
  }
  return write_all(STDOUT_FILENO, frames);
}

Result<> perform(const StartJob& request) {
  if (request.start.user) TRY(create_files_as(*request.start.user));
  const Strings& words = request.start.command;
  const std::string path =
      words[0].starts_with('/') ? words[0] : join_path(request.start.directory, words[0]);
  if (request.kind == JobKind::kPack) return ipc::pack_tree(path, STDOUT_FILENO);
  if (request.kind == JobKind::kReadFile) TRY(send_file(path, request));
  if (request.kind == JobKind::kWriteFile) TRY(receive_file(path));
  if (request.kind == JobKind::kList) TRY(send_listing(path, request.length));
  if (request.kind == JobKind::kUnpack) {
    for (const std::string& left_out :
         TRY(ipc::unpack_tree(STDIN_FILENO, path, words.back(), ipc::LinkRule::kAny))) {
      TRY(write_all(STDOUT_FILENO, ipc::encode(ipc::FileHead{.path = left_out})));
    }
  }
  return write_all(STDOUT_FILENO, ipc::encode(ipc::FilesDone{}));
}

}  // namespace

int run_file_job(const StartJob& request) {
  const auto done = perform(request);
  if (!done) ignore_failure(write_all(STDOUT_FILENO, ipc::encode(ipc::Failed::from(done.error()))));
  return done ? 0 : 1;
}

}  // namespace redoubt::backend
