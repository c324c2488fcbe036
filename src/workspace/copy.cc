#include "workspace/copy.h"

#include <unistd.h>

#include <ctime>
#include <ranges>

#include "base/clock.h"
#include "workspace/layer_store.h"
#include "workspace/survey.h"

namespace redoubt::workspace {

void wait_for_file_clock(int64_t after_ns) {
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now), nanoseconds(now) <= after_ns;) {
    usleep(500);
  }
}

Result<> fill_copy(const Snapshot& snapshot, const Directory& store) {
  const Directory copy = TRY(store.subdirectory(kUpperName));
  const TreeManifest& manifest = snapshot.manifest();
  const auto rows = manifest.rows().subspan(1);
  for (const ManifestRow& row : rows) {
    const std::string path(manifest.path_of(row));
    Version shown = TRY(snapshot.find(path));
    if (shown.is_directory()) shown.entry.mode = S_IRWXU;
    if (shown.is_directory() || shown.has_content())
      TRY(copy_entry(shown.has_content() ? *shown.tree : copy, path, shown.entry, copy, path));
  }
  for (const ManifestRow& row : std::views::reverse(rows)) {
    if (row.is_directory() && !row.has(ManifestRow::kHidden))
      TRY(change_mode(copy.fd(), std::string(manifest.path_of(row)), row.mode | kEnterMode));
  }
  TRY(store.replace(kCopyListingName, TRY(list_tree(copy))));
  wait_for_file_clock(wall_clock_ns());
  return {};
}

}  // namespace redoubt::workspace
