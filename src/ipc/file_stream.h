#pragma once

#include <functional>

#include "base/directory.h"
#include "ipc/message.h"

// Files as a stream of messages: each FileHead is followed by that file's FileData, and the last
// message is FilesDone or Failed. Either end may be hostile.
namespace redoubt::ipc {

struct FileHead {
  static constexpr uint8_t kType = 1;
  enum class Type : uint8_t { kFile, kDirectory, kLink, kOther };
  std::string path;  // relative to the root of the tree being sent; empty for the root itself
  Type type = Type::kFile;
  uint32_t mode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  std::string target;  // of a link

  static FileHead from(std::string path, const FileStatus& status);
  static void fields(auto& self, auto& visit) {
    visit(self.path, self.type, self.mode, self.size, self.modified_ns, self.target);
  }
};

struct FileData {
  static constexpr uint8_t kType = 2;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.bytes); }
};

struct FilesDone {
  static constexpr uint8_t kType = 3;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

constexpr size_t kFileChunkSize = 64 * kKiB;
// The limits for one tree.
constexpr uint64_t kMaxCopiedBytes = uint64_t{16} << 30;
constexpr uint64_t kMaxCopiedEntries = 1'000'000;

class FileStreamReader {
 public:
  explicit FileStreamReader(int fd) : fd_(fd) {}

  // The next file, once the last one's data has been taken. Nothing at the end.
  Result<std::optional<FileHead>> next_file();
  Result<> take_data(const std::function<Result<>(std::string_view)>& sink);

 private:
  Result<Frame> next_frame();

  int fd_;
  FrameBuffer frames_;
  std::optional<Frame> ahead_;
};

// Sends up to `length` bytes from the file's offset on.
Result<> send_file_data(int stream, int file, uint64_t length = UINT64_MAX);

// Sends a file or a whole tree. Links are followed up to `path`, and sent as links beneath it.
Result<> pack_tree(const std::string& path, int stream);

enum class LinkRule : uint8_t { kAny, kWithinTree };

// Unpacks to `path`, or to `name` inside it if `path` is a directory. Nothing is written through a
// symbolic link beneath that. Returns the paths that were left out.
Result<Strings> unpack_tree(int stream, const std::string& path, const std::string& name,
                            LinkRule links);

}  // namespace redoubt::ipc
