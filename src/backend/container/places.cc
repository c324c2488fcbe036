#include "backend/container/places.h"

#include <fcntl.h>

#include "backend/container/mount_api.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

Result<Directory> force_directory(const Directory& root, const std::string& path) {
  if (auto existing = root.subdirectory(path); existing || path.empty()) return existing;
  const Directory parent = TRY(force_directory(root, parent_path(path)));
  const std::string name = base_name(path);
  if (mkdirat(parent.fd(), name.c_str(), 0755) < 0) {
    if (const auto status = TRY(parent.status(name)); status && S_ISDIR(status->st_mode)) {
      ignore_failure(change_mode(parent.fd(), name, 0700));
    } else if (status) {
      TRY(parent.remove(name));
    }
  }
  return parent.make_subdirectory(name, 0755);
}

Result<> force_file(const Directory& parent, const std::string& name) {
  if (const auto status = TRY(parent.status(name)); status && S_ISREG(status->st_mode)) return {};
  TRY(parent.remove(name));
  return parent.create(name, "", 0644);
}

}  // namespace

Result<> Places::enter_parent_of(const std::string& path) {
  std::string wanted = parent_path(path);
  if (parent_path_ == wanted) return {};
  parent_ = TRY(force_directory(root_, wanted));
  parent_path_ = std::move(wanted);
  return {};
}

Result<> Places::put_mount(const std::string& path, const Fd& mount) {
  const std::string name = base_name(path);
  if (S_ISDIR(TRY(file_status(mount.get())).st_mode)) {
    TRY(put_directory(path));
  } else {
    TRY(enter_parent_of(path));
    if (mknodat(parent_.fd(), name.c_str(), S_IFREG | 0644, 0) < 0) TRY(force_file(parent_, name));
  }
  return attach(mount, parent_.fd(), name);
}

Result<> Places::put_directory(const std::string& path) {
  TRY(enter_parent_of(path));
  const std::string name = base_name(path);
  if (mkdirat(parent_.fd(), name.c_str(), 0755) < 0) TRY(force_directory(parent_, name));
  return {};
}

Result<> Places::put_file(const std::string& path, std::string_view content, mode_t mode) {
  TRY(enter_parent_of(path));
  const std::string name = base_name(path);
  if (parent_.create(name, content, mode)) return {};
  TRY(parent_.remove(name));
  return parent_.create(name, content, mode);
}

Result<> Places::extend_file(const std::string& path, std::string_view text) {
  const auto present = root_.read(path);
  if (!present) return put_file(path, text);
  if (has_text(*present, text)) return {};
  const Fd file = TRY(root_.open_file(path, O_WRONLY | O_APPEND));
  return write_all(file.get(),
                   concat(present->empty() || present->ends_with('\n') ? "" : "\n", text));
}

Result<> Places::put_link(const std::string& path, const std::string& target) {
  TRY(enter_parent_of(path));
  const std::string name = base_name(path);
  if (parent_.make_link(name, target)) return {};
  TRY(parent_.remove(name));
  return parent_.make_link(name, target);
}

}  // namespace redoubt::backend
