#pragma once

#include "client/live_sandbox.h"
#include "ipc/file_stream.h"

// The files of a running sandbox. A process inside does the work, so a path means what it means to
// the agent, and no link leads out. A relative one is from where the sandbox starts. What comes
// back is the sandbox's word, and hostile. So a read, write or listing that fails has one of four
// kinds: kNotFound, kNotRunning, kTooMany or kFailedInside.
namespace redoubt::client {

struct FileContent {
  std::string bytes;
  uint64_t size = 0;  // of the whole file
};

using FileEntry = ipc::FileHead;

struct DirectoryListing {
  std::vector<FileEntry> entries;  // by name
  bool is_truncated = false;
};

// Up to `length` bytes of a regular file.
Result<FileContent> read_inside(const LiveSandbox& sandbox, const std::string& path,
                                uint64_t length, uint64_t offset = 0);
// Makes the directories above it. A mode of 0 leaves the file's own, or gives it the usual one.
Result<> write_inside(const LiveSandbox& sandbox, const std::string& path, std::string_view bytes,
                      mode_t mode = 0);
// The first `most` entries of a directory. An empty path is where the sandbox starts.
Result<DirectoryListing> list_inside(const LiveSandbox& sandbox, const std::string& path,
                                     size_t most);

// As cp -r. They give what was left out: devices, sockets and FIFOs, and on the way out, links that
// lead out of the copy.
Result<Strings> copy_in(const LiveSandbox& sandbox, const std::string& from, const std::string& to);
Result<Strings> copy_out(const LiveSandbox& sandbox, const std::string& from,
                         const std::string& to);

}  // namespace redoubt::client
