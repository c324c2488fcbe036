#pragma once

#include <optional>
#include <string>

#include "rootfs/layout.h"

namespace redoubt::rootfs {

// As "python", "python3.13t" or "pypy3.10".
bool is_python_name(std::string_view name);

// A Python as uv, pyenv, conda, mise or `make install` leaves it: PREFIX/bin/python3.X beside
// PREFIX/lib/python3.X/os.py, which is the landmark that Python itself looks for.
class PythonInstallation {
 public:
  // `program` has no links in it. Nothing where it is not the program of such an installation.
  static std::optional<PythonInstallation> at(const std::string& program, const std::string& home);

  const std::string& prefix() const { return prefix_; }

  // Shows the program and what it needs to run and to build extensions. The prefix's other programs
  // and packages stay outside, and no link in it is followed.
  void show(Layout& layout) const;

 private:
  void show_libraries(Layout& layout, const std::string& directory) const;
  void show_shared_libraries(Layout& layout, const std::string& directory) const;

  std::string program_;
  std::string prefix_;
  Strings versions_;  // the names of the standard libraries' directories
  bool has_own_libraries_ = false;
};

}  // namespace redoubt::rootfs
