#pragma once

#include "base/directory.h"

namespace redoubt::http {

// The directory of a private server's socket. It is removed with this object or, if the server is
// killed, by the next one.
class PrivateDirectory {
 public:
  static Result<PrivateDirectory> make(const Directory& state);
  PrivateDirectory(PrivateDirectory&&) = default;
  PrivateDirectory& operator=(PrivateDirectory&&) = delete;
  ~PrivateDirectory();

  std::string socket_path() const;

 private:
  PrivateDirectory() = default;

  Directory parent_;
  Directory own_;  // locked
};

}  // namespace redoubt::http
