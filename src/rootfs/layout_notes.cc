#include "rootfs/layout_notes.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "policy/policy_file.h"
#include "policy/profiles.h"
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

void add_settings_of(const policy::Policy& policy, Strings& paths) {
  paths.insert(paths.end(), policy.copy_to_home.begin(), policy.copy_to_home.end());
  for (const auto& [path, text] : policy.home_files) paths.push_back(path);
}

}  // namespace

Result<> note_settings(const store::StoredSandbox& sandbox, const Strings& paths) {
  const Directory& own = sandbox.directory();
  store::SandboxLayout layout = store::SandboxLayout::load(own).value_or(store::SandboxLayout());
  layout.settings.insert(paths.begin(), paths.end());
  return layout.save(own);
}

Result<> seed_missing_layout(const store::StoredSandbox& sandbox, const std::string& users_home) {
  if (store::SandboxLayout::load(sandbox.directory())) return {};
  const store::SandboxRecord& record = sandbox.record();
  policy::PathContext context{.directory = "/", .home = users_home, .project = record.project};
  Strings paths = written_home_files(sandbox);
  for (const policy::Profile& profile : policy::built_in_profiles())
    add_settings_of(TRY(policy::read_profile(std::string(profile.name), context)), paths);
  for (const std::string& file : record.policy_files) {
    context.directory = parent_path(file);
    const auto text = read_file(file, policy::kMaxPolicySize);
    // It may have gone or changed since.
    if (const auto policy = policy::parse_policy(text.value_or(""), file, context))
      add_settings_of(*policy, paths);
  }
  return note_settings(sandbox, paths);
}

Result<> note_layout(const store::StoredSandbox& sandbox, const std::vector<backend::Mount>& mounts,
                     const Strings& over_image) {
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
  layout.has_mounts = true;
  return layout.save(own);
}

}  // namespace redoubt::rootfs
