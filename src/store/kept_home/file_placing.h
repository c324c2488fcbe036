#pragma once

#include <string>

#include "workspace/entry.h"

// Putting one file into a tree, with the directories above it. A reader sees the old file or the
// new one, and the old one's other links keep their content.
namespace redoubt::store {

struct Placing {
  mode_t mode = 0600;
  int64_t modified_ns = 0;
  bool is_durable = false;
};

Result<> place_copy(const Directory& from, const std::string& path, const Directory& to,
                    const std::string& to_path, const Placing& placing);
// A hard link, or a copy where the filesystem has none. For files that nobody edits.
Result<> place_link(const Directory& from, const std::string& path, const Directory& to,
                    const std::string& to_path);
Result<> place_text(std::string_view text, const Directory& to, const std::string& path);

// Whether it is the disk that has failed, rather than one path.
bool is_disk_failure(const Error& error);

}  // namespace redoubt::store
