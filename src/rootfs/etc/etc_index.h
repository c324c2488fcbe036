#pragma once

#include <optional>
#include <string>

#include "base/directory.h"

namespace redoubt::rootfs {

// The status of every path in /etc that a copy depends on, from which a later start tells whether
// the copy is still right. That takes one fstatat a path, and opens nothing.
class EtcIndex {
 public:
  // `inputs` is all else that the copy depends on.
  explicit EtcIndex(const std::string& inputs) : bytes_(inputs + '\0') {}

  enum class Watch : uint8_t {
    kEverything,
    kAccess,  // of a directory whose list of entries does not matter
  };
  // The status must be from before the path was read. There is none where the path is absent.
  void add(const std::string& path, const std::optional<FileStatus>& status, Watch watch);
  const std::string& bytes() const { return bytes_; }

  static bool is_current(std::string_view bytes, const std::string& inputs, const Directory& etc);

 private:
  std::string bytes_;
};

}  // namespace redoubt::rootfs
