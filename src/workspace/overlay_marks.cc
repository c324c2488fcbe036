#include "workspace/overlay_marks.h"

#include <sys/xattr.h>

#include "base/path.h"
#include "base/units.h"

namespace redoubt::workspace {
namespace {

constexpr const char* kOpaqueAttribute = "user.overlay.opaque";

}  // namespace

bool is_opaque(const Directory& directory) {
  char value = 0;
  return fgetxattr(directory.fd(), kOpaqueAttribute, &value, 1) == 1 && value == 'y';
}

Result<> make_opaque(const Directory& directory) {
  return check(fsetxattr(directory.fd(), kOpaqueAttribute, "y", 1, 0), "cannot mark ",
               directory.path());
}

Result<> make_transparent(const Directory& directory) {
  if (!is_opaque(directory)) return {};
  return check(fremovexattr(directory.fd(), kOpaqueAttribute), "cannot unmark ", directory.path());
}

Result<> make_whiteout(const Directory& tree, const std::string& path) {
  const Directory parent = TRY(tree.subdirectory(parent_path(path)));
  // Some filesystems have no whiteouts. They cannot carry an overlay either, so any mark will do.
  if (mknodat(parent.fd(), base_name(path).c_str(), S_IFCHR, 0) == 0) return {};
  return check(mknodat(parent.fd(), base_name(path).c_str(), S_IFIFO, 0), "cannot hide ", path);
}

Result<> mark_as_having_whiteouts(const Directory& directory) {
  if (fsetxattr(directory.fd(), "user.overlay.origin", "", 0, XATTR_CREATE) == 0 || errno == EEXIST)
    return {};
  return fail_errno("cannot mark ", directory.path());
}

Result<> copy_attributes(int from, int to, OverlayMarks marks) {
  const ssize_t size = flistxattr(from, nullptr, 0);
  if (size <= 0) return {};
  std::string names(size, '\0');
  TRY(check(flistxattr(from, names.data(), names.size()), "cannot list attributes"));
  std::string value(64 * kKiB, '\0');
  const char* dropped = marks == OverlayMarks::kKeep ? "user.overlay.uuid" : "user.overlay.";
  for (const std::string& name : split(names, '\0')) {
    if (!name.starts_with("user.") || name.starts_with(dropped)) continue;
    const ssize_t length = fgetxattr(from, name.c_str(), value.data(), value.size());
    TRY(check(length < 0 ? length : fsetxattr(to, name.c_str(), value.data(), length, 0),
              "cannot copy the attribute ", name));
  }
  return {};
}

}  // namespace redoubt::workspace
