#include "rootfs/system_links.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/path.h"

namespace redoubt::rootfs {
namespace {

constexpr const char* kAlternatives = "/etc/alternatives";
constexpr int kMaxHops = 40;

bool leaves_system(std::string path) {
  for (int hop = 0; hop < kMaxHops; ++hop) {
    const auto target = read_link(AT_FDCWD, path);
    if (!target) return false;
    const std::string next = target->starts_with('/') ? *target : parent_path(path) + "/" + *target;
    const std::string directory = real_path(parent_path(next)).value_or("");
    if (!is_within(directory, "/usr") && directory != kAlternatives) return true;
    path = join_path(directory, base_name(next));
  }
  return false;
}

Strings find_leaving_links(const std::string& directory) {
  Strings paths;
  const auto entries = Directory::open(directory).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    std::string path = join_path(directory, entry.name);
    if (entry.type == DT_LNK && leaves_system(path)) paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace

Strings links_leaving_system(const std::string& directory, const store::FactCache& facts) {
  return facts.get("links in " + directory,
                   store::FactCache::stamp(directory) + store::FactCache::stamp(kAlternatives) +
                       store::FactCache::stamp("/opt"),
                   [&] { return find_leaving_links(directory); });
}

}  // namespace redoubt::rootfs
