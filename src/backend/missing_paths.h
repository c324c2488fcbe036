#pragma once

#include <climits>
#include <set>
#include <string>

namespace redoubt::backend {

// The absolute paths that a sandbox looked for and does not have. The sandbox chooses them.
class MissingPaths {
 public:
  static constexpr size_t kMostPaths = 200'000;
  static constexpr size_t kMostBytes = size_t{32} << 20;

  // False where the path is known already, is malformed, or there is no room.
  bool add(const std::string& path) {
    if (is_full() || !path.starts_with('/') || path.size() >= PATH_MAX ||
        path.find('\0') != std::string::npos || !paths_.insert(path).second) {
      return false;
    }
    bytes_ += path.size();
    return true;
  }

  bool is_full() const { return paths_.size() >= kMostPaths || bytes_ >= kMostBytes; }
  const std::set<std::string>& paths() const { return paths_; }

 private:
  std::set<std::string> paths_;
  size_t bytes_ = 0;
};

}  // namespace redoubt::backend
