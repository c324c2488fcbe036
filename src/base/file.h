#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

// Files at paths that the user or the system chose, where links are followed. Whatever a sandbox
// may have written is reached through a Directory instead.
namespace redoubt {

using FileStatus = struct stat;

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;

Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0);
Result<std::string> read_file(const std::string& path, size_t limit = 16 * kMiB);
// Writes to an existing file without replacing it, as files in /proc and cgroups require.
Result<> write_file(const std::string& path, std::string_view bytes);

std::optional<FileStatus> file_status(const std::string& path);
Result<FileStatus> file_status(int fd);
bool is_directory(const std::string& path);
bool is_regular_file(const std::string& path);

Result<std::string> real_path(const std::string& path);
Result<std::string> read_link(int directory, const std::string& name);
Result<> make_directories(const std::string& path, mode_t mode);

int64_t nanoseconds(const timespec& time);

}  // namespace redoubt
