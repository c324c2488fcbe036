#pragma once

#include <algorithm>

#include "base/directory.h"

namespace redoubt::image {

constexpr uint64_t kDefaultImageBytes = uint64_t{32} << 30;

// How much an image may unpack to, in all of its layers together.
class UnpackBudget {
 public:
  // A file, link or directory takes a block and an inode, however empty it is.
  static constexpr uint64_t kEntryBytes = 4 * kKiB;

  // `disk` is where it goes, and outlives this.
  UnpackBudget(uint64_t most_bytes, const Directory& disk, uint64_t spent = 0)
      : most_(most_bytes), disk_(disk), spent_(std::min(spent, most_bytes)) {}

  // Whether so many more bytes would be within the limit.
  Result<> allows(uint64_t bytes) const;
  Result<> spend(uint64_t bytes);
  Result<> spend_entry() { return spend(kEntryBytes); }
  // For a file that is copied in one go.
  Result<> spend_copy(const FileStatus& file);
  uint64_t spent() const { return spent_; }

 private:
  Result<> require_room(uint64_t bytes) const;

  uint64_t most_;
  const Directory& disk_;
  uint64_t spent_;
  uint64_t next_look_ = 0;
};

}  // namespace redoubt::image
