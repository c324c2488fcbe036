#include "rootfs/layout_notes.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "rootfs/home_files.h"
#include "store/sandbox_layout.h"

namespace redoubt::rootfs {
namespace {

bool is_sandboxs_own(const backend::Mount& mount) {
  return mount.kind == backend::Mount::Kind::kWritable ||
         mount.kind == backend::Mount::Kind::kLayered;
}

// Certificates are told by their content instead.
bool is_told_by_lines(const backend::Mount& mount) {
  return mount.kind == backend::Mount::Kind::kFile &&
         mount.existing == backend::Mount::Existing::kReplaced && mount.source.size() < 64 * kKiB &&
         !is_within(mount.target, "/etc/ssl") && !contains(mount.source, '\0') &&
         !has_text(mount.source, "-----BEGIN");
}

void note_mount(store::SandboxLayout& layout, const backend::Mount& mount) {
  if (mount.kind != backend::Mount::Kind::kFile && mount.kind != backend::Mount::Kind::kLink) {
    layout.mount_points.insert(mount.target);
    return;
  }
  store::GeneratedFile& file = layout.generated[mount.target];
  file.digests.insert(sha256_hex(mount.source));
  if (!is_told_by_lines(mount)) return;
  for (std::string& line : split(mount.source, '\n')) file.lines.insert(std::move(line));
}

}  // namespace

Result<> note_layout(const store::StoredSandbox& sandbox, const std::vector<backend::Mount>& mounts,
                     const policy::Policy& policy, const Strings& over_image) {
  const Directory& own = sandbox.directory();
  store::SandboxLayout layout = store::SandboxLayout::load(own).value_or(store::SandboxLayout());
  Strings trees;
  for (const backend::Mount& mount : mounts) {
    if (!is_sandboxs_own(mount)) continue;
    trees.push_back(mount.target);
    const std::string& source = mount.upper.empty() ? mount.source : mount.upper;
    const store::SandboxLayout::Tree tree{mount.target, contains(over_image, mount.target)};
    if (source == own.path_of(store::StoredSandbox::kHomeName)) layout.home = tree;
    if (source == own.path_of(store::StoredSandbox::kScratchName)) layout.scratch = tree;
  }
  for (const backend::Mount& mount : mounts) {
    const auto holds = [&](const std::string& tree) { return is_within(mount.target, tree); };
    if (std::ranges::any_of(trees, holds)) note_mount(layout, mount);
  }
  layout.settings.insert(policy.copy_to_home.begin(), policy.copy_to_home.end());
  for (std::string& path : written_home_files(sandbox)) layout.settings.insert(std::move(path));
  return layout.save(own);
}

}  // namespace redoubt::rootfs
