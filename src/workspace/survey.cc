#include "workspace/survey.h"

#include <dirent.h>

#include "base/clock.h"
#include "base/path.h"

namespace redoubt::workspace {
namespace {

Result<> add_to_listing(const Directory& directory, const std::string& path, int depth,
                        Listing::Builder& listing) {
  const FileStatus status = TRY(file_status(directory.fd()));
  listing.add(path, {.is_directory = true, .number = status.st_mode & 0777});
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    const std::string inner = join_path(path, entry.name);
    if (entry.type != DT_DIR) {
      listing.add(inner, {.number = entry.inode});
    } else if (depth < kMaxTreeDepth && inner.size() <= kMaxPathLength) {
      TRY(add_to_listing(TRY(directory.subdirectory(entry.name)), inner, depth + 1, listing));
    }
  }
  return {};
}

}  // namespace

Result<std::string> list_tree(const Directory& tree) {
  const int64_t started = wall_clock_ns();
  Listing::Builder listing;
  TRY(add_to_listing(tree, "", 0, listing));
  return listing.finish(started);
}

}  // namespace redoubt::workspace
