#include "rootfs/image_files.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "image/rooted_path.h"

namespace redoubt::rootfs {
namespace {

using Kind = backend::Mount::Kind;

constexpr size_t kLargestFile = 2 * kMiB;

// Our accounts, and then those of the image whose name and id both differ from ours.
std::string merge_accounts(std::string ours, const std::string& theirs) {
  const auto name = [](std::string_view line) { return concat(cut(line, ':').before, ":"); };
  const auto number = [](std::string_view line) {
    return std::string(cut(cut(cut(line, ':').after, ':').after, ':').before);
  };
  std::set<std::string> taken;
  for (const std::string& line : split(ours, '\n')) taken.insert({name(line), number(line)});
  for (const std::string& line : split(theirs, '\n')) {
    if (!taken.contains(name(line)) && !taken.contains(number(line))) ours += line + "\n";
  }
  return ours;
}

// Whether something other than the image shows at this path.
bool is_covered(const std::string& path, const std::vector<backend::Mount>& mounts) {
  return backend::is_kernel_interface(path) ||
         std::ranges::any_of(mounts, [&](const backend::Mount& mount) {
           return !mount.is_root() && mount.kind != Kind::kDirectory &&
                  is_within(path, mount.target);
         });
}

// Where a directory of the image really is, unless that is somewhere that it does not show.
std::string real_directory(const image::Image& image, const std::string& path,
                           const std::vector<backend::Mount>& mounts) {
  const std::string real = "/" + image::resolve_in_root(image.root, path).value_or("");
  return real == "/" || is_covered(real, mounts) ? path : real;
}

void keep_images_part(backend::Mount& file, const image::Image& image) {
  if (file.existing != backend::Mount::Existing::kReplaced) return;
  if (file.target == "/etc/passwd" || file.target == "/etc/group") {
    file.source = merge_accounts(file.source, image_file(image, file.target));
  } else if (file.target == "/etc/gitconfig") {
    file.source = concat(image_file(image, file.target), "\n", file.source);
  }
}

}  // namespace

std::string image_file(const image::Image& image, std::string_view path) {
  return image::read_in_root(image.root, path, kLargestFile).value_or("");
}

bool image_has_files_in(const image::Image& image, const std::string& path) {
  const auto entries = image.root.subdirectory(path.substr(1)).and_then(&image::LayerStack::names);
  return entries && !entries->empty();
}

std::string choose_image_shell(const image::Image& image, const std::string& preferred) {
  for (const std::string& name : {base_name(preferred), std::string("bash"), std::string("sh")}) {
    for (const char* directory : {"/bin", "/usr/bin", "/usr/local/bin"}) {
      std::string path = join_path(directory, name);
      if (name.ends_with("sh") && image::open_in_root(image.root, path)) return path;
    }
  }
  return "/bin/sh";
}

std::optional<std::string> add_working_directory(Layout& layout, const image::Image& image) {
  const std::string& wanted = image.record.working_directory;
  // "/" is what build tools write where the author said nothing.
  std::string real = "/" + image::resolve_in_root(image.root, wanted).value_or("");
  if (real == "/" || backend::is_kernel_interface(real)) return std::nullopt;
  layout.add({.kind = Kind::kDirectory, .target = real});
  return real;
}

std::vector<backend::Mount> fit_to_image(std::vector<backend::Mount> mounts,
                                         const image::Image& image) {
  // Add a gitconfig even if it is empty, since the last run's may still be there. The first mount
  // at a target wins.
  mounts.push_back({.kind = Kind::kFile, .target = "/etc/gitconfig"});
  std::map<std::string, std::string> real_parents;
  Layout fitted;
  for (backend::Mount mount : mounts) {
    const std::string parent = parent_path(mount.target);
    const bool is_hosts_link = mount.kind == Kind::kLink && !is_within(parent, "/etc");
    if (is_hosts_link && image.root.has(mount.target.substr(1))) continue;
    if (mount.kind == Kind::kFile) keep_images_part(mount, image);
    if (mount.kind == Kind::kFile || (mount.kind == Kind::kLink && !is_hosts_link)) {
      if (is_covered(parent, mounts)) continue;
      const auto [real, is_new] = real_parents.try_emplace(parent);
      if (is_new) real->second = real_directory(image, parent, mounts);
      mount.target = join_path(real->second, base_name(mount.target));
    }
    fitted.add(std::move(mount));
  }
  return fitted.finish();
}

}  // namespace redoubt::rootfs
