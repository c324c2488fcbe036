#pragma once

#include <cstdint>
#include <string>

#include "base/directory.h"

namespace redoubt::store {

// Lays one overlay layer's files, whiteouts and opaque directories over another tree.
struct Folding {
  enum class Way : uint8_t { kMove, kLink, kCopy };
  Way way = Way::kCopy;
  // Then links must stay within the path, and files that have not changed are skipped.
  bool is_from_sandbox = false;
  // The layer beneath the target, where it has one: deletions then have to stay as marks.
  const Directory* below = nullptr;
  uint64_t most_bytes = UINT64_MAX;

  uint64_t bytes = 0;   // added, as blocks on the disk
  size_t left_out = 0;  // other links, and what is too deep or past `most_bytes`
};

// Folds what `from` has at `path` into the same path of `to`.
Result<> fold_path(const Directory& from, const Directory& to, const std::string& path,
                   Folding& folding);
// Makes `to` show nothing at that path.
Result<> erase_path(const Directory& to, const std::string& path, const Folding& folding);

// Whether an upper layer hides all that lower ones have at this path.
bool hides_path(const Directory& layer, const std::string& path);

}  // namespace redoubt::store
