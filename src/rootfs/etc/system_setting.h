#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

// Which files of /etc are fit for a sandbox to see. Paths are relative to /etc.
namespace redoubt::rootfs {

constexpr size_t kLargestSystemSetting = 16 * kMiB;

// A file that all users may read, or a directory that they may list and enter.
bool is_world_readable(const FileStatus& status);

// Whether the sandbox gets a generated file in place of this one, or must have none.
bool is_reserved_setting(std::string_view path);

// The content with a placeholder for each secret, or nullopt if the whole file is a secret. Pure.
std::optional<std::string> redact_setting(std::string_view path, std::string_view content);

// Whether it has a secret, or by its name or shape may have one. Pure.
bool setting_has_credential(std::string_view path, std::string_view content);

}  // namespace redoubt::rootfs
