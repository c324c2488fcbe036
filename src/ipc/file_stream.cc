#include "ipc/file_stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ranges>

#include "base/path.h"

namespace redoubt::ipc {
namespace {

using enum FileHead::Type;

constexpr size_t kMostNamedAsLeftOut = 100;
constexpr size_t kLongestComplaint = 1000;

// An error from the sandbox is labelled as such, so that its text cannot pass for redoubt's own
// advice.
Failure complaint_of(const Failed& failed) {
  const int errno_value = std::max(failed.number, 0);
  return Failure(
      {.message = concat("in the sandbox: ", failed.message.substr(0, kLongestComplaint),
                         failed.fix.empty() ? "" : "; ", failed.fix.substr(0, kLongestComplaint)),
       .kind = kind_of_errno(errno_value),
       .errno_value = errno_value});
}

Result<> pack_entry(const Directory& top, const std::string& path, const std::string& sent_as,
                    int stream) {
  const auto status = TRY(top.status(path));
  if (!status) return {};
  FileHead head = FileHead::from(sent_as, *status);
  if (head.type == kLink) head.target = TRY(top.link_target(path));
  const Fd file = head.type == kFile ? TRY(top.open_regular(path)) : Fd();
  TRY(write_all(stream, encode(head)));
  if (file) return send_file_data(stream, file.get());
  if (head.type != kDirectory) return {};
  for (const DirectoryEntry& entry : TRY(TRY(top.subdirectory(path)).entries())) {
    TRY(pack_entry(top, join_path(path, entry.name), join_path(sent_as, entry.name), stream));
  }
  return {};
}

bool is_plain_relative(const std::string& path) {
  return !path.empty() && !contains(path, '\0') && absolute_path("/", path) == "/" + path;
}

// A ".." after a name could climb out of wherever another link has led.
bool stays_within_tree(const FileHead& link) {
  size_t depth = std::ranges::count(link.path, '/');
  for (const std::string& part : split(link.target, '/')) {
    if (part == ".." && depth == 0) return false;
    depth = part == ".." ? depth - 1 : 0;
  }
  return !link.path.empty() && !link.target.starts_with('/') && !contains(link.target, '\0');
}

class Unpacker {
 public:
  Unpacker(int stream, Directory parent, std::string name, LinkRule links)
      : reader_(stream), parent_(std::move(parent)), name_(std::move(name)), links_(links) {}

  Result<Strings> unpack() {
    for (uint64_t count = 0; const auto head = TRY(reader_.next_file()); ++count) {
      if (count == 0 ? !head->path.empty() : !is_plain_relative(head->path))
        return fail("received a file with a malformed path");
      if (count == kMaxCopiedEntries) return too_large();
      TRY(place(*head, join_path(name_, head->path)));
    }
    for (const auto& [path, mode] : std::views::reverse(closed_directories_))
      TRY(change_mode(parent_.fd(), path, mode));
    return std::move(left_out_);
  }

 private:
  static Failure too_large() {
    return fail("a copy may have at most 16GiB, in 1,000,000 files", "copy it in parts");
  }

  Result<> place(const FileHead& head, const std::string& path) {
    const mode_t mode = head.mode & 0777;
    if (head.type == kFile) return place_file(head, path);
    if (head.type == kDirectory) {
      if ((mode & S_IRWXU) != S_IRWXU && !parent_.has(path))
        closed_directories_.emplace_back(path, mode & 0755);
      TRY(parent_.make_subdirectory(path, mode | S_IRWXU));
    } else if (head.type == kLink && (links_ == LinkRule::kAny || stays_within_tree(head))) {
      TRY(clear(path));
      TRY(parent_.make_link(path, head.target));
    } else if (left_out_.size() < kMostNamedAsLeftOut) {
      left_out_.push_back(path);
    }
    return {};
  }

  Result<> clear(const std::string& path) const {
    const auto status = TRY(parent_.status(path));
    if (status && S_ISDIR(status->st_mode))
      return fail_with_errno(EISDIR, "cannot replace " + parent_.path_of(path));
    return parent_.remove(path);
  }

  // Writes a temporary file first, so that an interrupted copy leaves the old file whole. Where the
  // filesystem has O_TMPFILE, it has no name until it is complete, and so vanishes with the
  // process.
  Result<> place_file(const FileHead& head, const std::string& path) {
    const Directory directory(TRY(parent_.open_file(parent_path(path), O_PATH | O_DIRECTORY)),
                              parent_.path_of(parent_path(path)));
    const std::string draft = concat(".redoubt-copy-", getpid());
    const mode_t mode = head.mode & 0777;
    Result<Fd> unnamed = directory.open_file("", O_WRONLY | O_TMPFILE, mode);
    const bool is_unnamed = unnamed.has_value();
    const Fd file = is_unnamed ? std::move(*unnamed)
                               : TRY(directory.open_file(draft, O_WRONLY | O_CREAT | O_EXCL, mode));
    auto placed = reader_.take_data([&](std::string_view bytes) -> Result<> {
      bytes_ += bytes.size();
      if (bytes_ > kMaxCopiedBytes) return too_large();
      return located(write_all(file.get(), bytes), parent_.path_of(path));
    });
    if (placed && is_unnamed) {
      if (give_name(file, directory, base_name(path))) return {};
      TRY(give_name(file, directory, draft));
    }
    if (placed) placed = directory.move(draft, directory, base_name(path));
    if (!placed) ignore_failure(directory.remove(draft));
    return placed;
  }

  // Fails where the name is taken.
  static Result<> give_name(const Fd& file, const Directory& directory, const std::string& name) {
    return check(linkat(AT_FDCWD, proc_path(file.get()).c_str(), directory.fd(), name.c_str(),
                        AT_SYMLINK_FOLLOW),
                 "cannot create ", directory.path_of(name));
  }

  FileStreamReader reader_;
  Directory parent_;
  std::string name_;
  LinkRule links_;
  uint64_t bytes_ = 0;
  std::vector<std::pair<std::string, mode_t>> closed_directories_;
  Strings left_out_;
};

}  // namespace

FileHead FileHead::from(std::string path, const FileStatus& status) {
  FileHead head{.path = std::move(path),
                .type = kOther,
                .mode = status.st_mode & 0777,
                .size = static_cast<uint64_t>(status.st_size),
                .modified_ns = nanoseconds(status.st_mtim)};
  if (S_ISREG(status.st_mode)) head.type = kFile;
  if (S_ISDIR(status.st_mode)) head.type = kDirectory;
  if (S_ISLNK(status.st_mode)) head.type = kLink;
  return head;
}

Result<Frame> FileStreamReader::next_frame() {
  std::optional<Frame> frame = std::exchange(ahead_, std::nullopt);
  while (!frame && !(frame = TRY(frames_.next()))) {
    std::array<char, kFileChunkSize> buffer;
    const size_t count = TRY(read_some(fd_, buffer.data(), buffer.size()));
    if (count == 0) return fail_with_errno(EPIPE, "the transfer was cut short");
    frames_.add({buffer.data(), count});
  }
  if (frame->type == Failed::kType) return complaint_of(TRY(decode<Failed>(*frame)));
  return std::move(*frame);
}

Result<std::optional<FileHead>> FileStreamReader::next_file() {
  const Frame frame = TRY(next_frame());
  if (frame.type == FilesDone::kType) return std::nullopt;
  FileHead head = TRY(decode<FileHead>(frame));
  if (head.path.size() >= PATH_MAX || head.target.size() >= PATH_MAX || head.type > kOther)
    return fail("received a file with a malformed path");
  return head;
}

Result<> FileStreamReader::take_data(const std::function<Result<>(std::string_view)>& sink) {
  while (true) {
    Frame frame = TRY(next_frame());
    if (frame.type != FileData::kType) {
      ahead_ = std::move(frame);
      return {};
    }
    TRY(sink(TRY(decode<FileData>(frame)).bytes));
  }
}

Result<> send_file_data(int stream, int file, uint64_t length) {
  std::array<char, kFileChunkSize> buffer;
  while (const size_t count =
             TRY(read_some(file, buffer.data(), std::min<uint64_t>(length, buffer.size())))) {
    TRY(write_all(stream, encode(FileData{{buffer.data(), count}})));
    length -= count;
  }
  return {};
}

Result<> pack_tree(const std::string& path, int stream) {
  const std::string real = TRY(real_path(path));
  if (!is_directory(real) && !is_regular_file(real))
    return fail(path + " is neither a file nor a directory");
  TRY(pack_entry(TRY(Directory::open(parent_path(real))), base_name(real), "", stream));
  return write_all(stream, encode(FilesDone{}));
}

Result<Strings> unpack_tree(int stream, const std::string& path, const std::string& name,
                            LinkRule links) {
  if (is_directory(path) || path.ends_with('/'))
    return Unpacker(stream, TRY(Directory::open(path)), name, links).unpack();
  const std::string whole = real_path(path).value_or(join_path(TRY(real_path(".")), path));
  const std::string& place = path.starts_with('/') && !file_status(path) ? path : whole;
  if (file_status(place) && !is_regular_file(place))
    return fail(path + " is neither a file nor a directory");
  return Unpacker(stream, TRY(Directory::open(parent_path(place))), base_name(place), links)
      .unpack();
}

}  // namespace redoubt::ipc
