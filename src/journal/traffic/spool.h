#pragma once

#include <functional>

#include "base/directory.h"
#include "ipc/message.h"

namespace redoubt::journal {

// The file that a gateway appends its records to, before it acts on them. The supervisor moves them
// to the journal, and removes the file at the end. After a crash, collect_spool does.
class Spool {
 public:
  static Result<Spool> create(const Directory& state, const std::string& id);
  // Nothing where there is none, or its supervisor runs. That one is first given a moment to catch
  // up, so that the journal has all that has happened.
  static Result<std::optional<Spool>> open_abandoned(const Directory& state, const std::string& id);
  static Strings ids(const Directory& state);

  // For the gateway: it can only append.
  Fd take_writing_end() { return std::move(writing_end_); }

  // Gives `take` the records that have been added, some at a time. They count as read once it has
  // succeeded. The error has no code where the spool is malformed.
  Result<> read(const std::function<Result<>(const std::vector<ipc::Frame>&)>& take);
  uint64_t bytes_read() const;
  Result<> remove(const Directory& state) const { return state.remove(path_); }

 private:
  Spool() = default;
  Result<> mark_read(uint64_t offset);

  std::string path_;
  Fd file_;
  Fd writing_end_;
  ipc::FrameBuffer frames_;
  uint64_t offset_ = 0;  // of the next byte for frames_
  uint64_t freed_ = 0;
};

}  // namespace redoubt::journal
