#pragma once

#include "workspace/worker/layer.h"

namespace redoubt::workspace {

// Changes what a sandbox sees. A running overlay is written through the sandbox's own mount, with
// the sandbox's rights, so that its caches stay right and its programs get file events. Otherwise
// the upper directory is written as the overlay would write it. No link is followed either way.
class ViewWriter {
 public:
  // `root` is that of the running sandbox, which must be frozen; null where it is stopped.
  static Result<ViewWriter> open(const Layer& layer, const Directory* root);

  // Makes the path a file, a link, a directory or nothing. A directory is only removed when it is
  // empty, and missing ones above the path are made.
  Result<> put(const std::string& path, const Version& version) const;
  // Has all that was put reach the disk.
  Result<> flush() const;
  // Whether a program in the sandbox has the file open for writing or, with `or_reading`, at all.
  bool is_in_use(const std::string& path, bool or_reading) const;

 private:
  ViewWriter(const Layer& layer, bool is_running) : layer_(layer), is_running_(is_running) {}
  const Directory& target() const { return mount_.fd() >= 0 ? mount_ : layer_.upper(); }
  bool needs_marks() const { return mount_.fd() < 0 && !layer_.is_copy(); }
  Result<> as_sandbox(const std::string& path, const std::function<Result<>()>& action) const;
  Result<> make_parents(const std::string& path) const;
  Result<> make_directory(const std::string& path, mode_t mode) const;
  Result<> remove(const std::string& path) const;
  Result<> write_leaf(const std::string& path, const Version& version) const;

  const Layer& layer_;
  bool is_running_;
  Directory mount_;
  mutable PathSet unflushed_;
};

}  // namespace redoubt::workspace
