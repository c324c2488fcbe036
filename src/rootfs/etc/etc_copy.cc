#include "rootfs/etc/etc_copy.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/path.h"
#include "rootfs/etc/system_setting.h"

namespace redoubt::rootfs {
namespace {

constexpr int kDeepestListedTree = 32;

// What cannot be read in /etc is left out. Only a failure to write the copy is an error.
class EtcCopier {
 public:
  EtcCopier(const Directory& etc, const Directory& copy, EtcIndex& index)
      : etc_(etc), copy_(copy), index_(index) {}

  Result<> add_listed(const std::string& path, int depth = 0) {
    if (!is_reachable(parent_path(path))) return {};
    const auto status = watch(path);
    if (!status || !is_world_readable(*status)) return {};
    if (S_ISLNK(status->st_mode)) return put_link(path, etc_.link_target(path).value_or(""));
    if (S_ISREG(status->st_mode)) {
      const auto content = read(path, *status);
      const auto shown = content ? redact_setting(path, *content) : std::nullopt;
      return shown ? put_file(path, *shown, *status) : Result<>();
    }
    if (!S_ISDIR(status->st_mode) || depth == kDeepestListedTree) return {};
    reachable_[path] = true;
    TRY(put_directory(path));
    const auto entries = etc_.subdirectory(path).and_then(&Directory::entries);
    for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>()))
      TRY(add_listed(join_path(path, entry.name), depth + 1));
    return {};
  }

  Result<> add_packaged(const std::string& path, const PackagedPath& packaged) {
    if (copied_.contains(path) || is_reserved_setting(path) || !is_reachable(parent_path(path)))
      return {};
    const auto status = etc_.status(path).value_or(std::nullopt);
    if (status && S_ISDIR(status->st_mode))
      return is_reachable(path) ? put_directory(path) : Result<>();
    // An rpm %ghost file is generated on the machine, and may change often.
    if (packaged.digests.empty() && !packaged.lacks_link_target) return {};
    index_.add(path, status, EtcIndex::Watch::kEverything);
    if (status && S_ISLNK(status->st_mode)) return add_packaged_link(path, packaged);
    if (!status || !S_ISREG(status->st_mode) || packaged.digests.empty()) return {};
    const auto content = read(path, *status);
    if (!content || !packaged.matches(*content) || setting_has_credential(path, *content))
      return {};
    return put_file(path, *content, *status);
  }

  // These links cannot be compared with their package, so they may point only at what the sandbox
  // sees anyway.
  Result<> add_unverified_links() {
    for (const auto& [path, target] : unverified_links_) {
      const std::string named = absolute_path(parent_path("/etc/" + path), target);
      const auto is_in = [&](const char* tree) { return is_within(named, tree); };
      if (std::ranges::any_of(std::array{"/usr", "/lib", "/bin", "/sbin", "/etc/alternatives"},
                              is_in) ||
          (is_in("/etc") && copied_.contains(relative_path(named, "/etc")))) {
        TRY(put_link(path, target));
      }
    }
    return {};
  }

 private:
  std::optional<FileStatus> watch(const std::string& path) {
    auto status = etc_.status(path).value_or(std::nullopt);
    index_.add(path, status, EtcIndex::Watch::kEverything);
    return status;
  }

  // Whether every user can reach this directory without following a symbolic link.
  bool is_reachable(const std::string& directory) {
    if (const auto known = reachable_.find(directory); known != reachable_.end())
      return known->second;
    if (!is_reachable(parent_path(directory))) return false;
    const auto status = etc_.status(directory).value_or(std::nullopt);
    index_.add(directory, status, EtcIndex::Watch::kAccess);
    return reachable_[directory] = status && S_ISDIR(status->st_mode) && is_world_readable(*status);
  }

  // Nothing unless all users may read it, both by `status` and once it is open.
  std::optional<std::string> read(const std::string& path, const FileStatus& status) const {
    if (!is_world_readable(status)) return std::nullopt;
    const auto file = etc_.open_regular(path);
    const auto opened = file ? file_status(file->get()) : Failure(file.error());
    if (!opened || !is_world_readable(*opened)) return std::nullopt;
    auto content = read_all(file->get(), kLargestSystemSetting);
    return content ? std::optional(std::move(*content)) : std::nullopt;
  }

  Result<> add_packaged_link(const std::string& path, const PackagedPath& packaged) {
    const std::string target = etc_.link_target(path).value_or("");
    if (packaged.matches(target)) return put_link(path, target);
    if (packaged.lacks_link_target) unverified_links_[path] = target;
    return {};
  }

  Result<> put_directory(const std::string& path) {
    if (path.empty() || !copied_.insert(path).second) return {};
    TRY(put_directory(parent_path(path)));
    return check(fchmod(TRY(copy_.make_subdirectory(path)).fd(), 0755), "cannot set a mode");
  }

  Result<> put_link(const std::string& path, const std::string& target) {
    if (target.empty() || !copied_.insert(path).second) return {};
    TRY(put_directory(parent_path(path)));
    return copy_.make_link(path, target);
  }

  // Keeps the mtime, by which Python and fontconfig check that their caches are valid.
  Result<> put_file(const std::string& path, std::string_view content, const FileStatus& status) {
    if (!copied_.insert(path).second) return {};
    TRY(put_directory(parent_path(path)));
    const Fd file = TRY(copy_.open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(located(write_all(file.get(), content), copy_.path_of(path)));
    TRY(check(fchmod(file.get(), (status.st_mode & S_IXOTH) != 0 ? 0755 : 0644),
              "cannot set a mode"));
    const std::array times = {status.st_mtim, status.st_mtim};
    return check(futimens(file.get(), times.data()), "cannot set a time");
  }

  const Directory& etc_;
  const Directory& copy_;
  EtcIndex& index_;
  std::map<std::string, bool> reachable_ = {{"", true}};
  std::set<std::string> copied_;
  std::map<std::string, std::string> unverified_links_;
};

}  // namespace

Result<> copy_etc(const Directory& etc, const Strings& listed, const PackagedPaths& packaged,
                  const Directory& copy, EtcIndex& index) {
  EtcCopier copier(etc, copy, index);
  for (const std::string& path : listed) TRY(copier.add_listed(path));
  for (const auto& [path, facts] : packaged) TRY(copier.add_packaged(path, facts));
  return copier.add_unverified_links();
}

}  // namespace redoubt::rootfs
