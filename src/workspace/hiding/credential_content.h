#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Finds credential files by what they hold, whatever they are called.
namespace redoubt::workspace {

// A larger file is data, and callers need not read it.
constexpr size_t kMaxScannedSize = size_t{256} * 1024;

struct ContentVerdict {
  bool is_credential = false;
  // The file with a placeholder for each secret. A credential without such a copy is hidden whole.
  std::optional<std::string> redacted;
};

// Pure. `path` is relative to the project, and only says how to read the content.
ContentVerdict judge_content(std::string_view path, std::string_view content);

}  // namespace redoubt::workspace
