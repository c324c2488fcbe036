#include "workspace/worker/merge/databases.h"

#include <unistd.h>

#include <algorithm>

namespace redoubt::workspace {
namespace {

bool has_sqlite_header(const Version& file) {
  constexpr std::string_view kHeader = "SQLite format 3";
  constexpr uint64_t kSmallestPage = 512;
  if (!file.is_file() || !file.has_content() || file.entry.size % kSmallestPage != 0) return false;
  const auto opened = file.tree->open_regular(file.path);
  std::string start(kHeader.size(), '\0');
  return opened && read(opened->get(), start.data(), start.size()) > 0 && start == kHeader;
}

}  // namespace

bool is_database(const std::string& path, std::initializer_list<const Tree*> trees) {
  return std::ranges::any_of(trees, [&](const Tree* tree) {
    const Version file = tree->at(path);
    if (!file.is_file()) return false;
    const auto exists = [&](std::string_view suffix) {
      return tree->at(concat(path, suffix)).is_file();
    };
    return has_sqlite_header(file) || std::ranges::any_of(kSideSuffixes, exists);
  });
}

void group_databases(LayerChanges& changes, Layer& layer, const Tree& host) {
  std::map<std::string, size_t> listed;
  PathSet databases;
  for (const Change& change : changes.pending) {
    listed.emplace(change.path, listed.size());
    const std::string database = database_of(change.path);
    const bool may_be_one = change.host.is_file() || database != change.path;
    if (may_be_one && is_database(database, {&host, &layer})) databases.insert(database);
  }
  for (const std::string& database : databases) {
    const Strings files = database_files(database);
    // The shared memory file is only an index, which every reader writes to.
    const bool host_has_changed = std::ranges::any_of(files, [&](const std::string& path) {
      const Version now = host.at(path);
      return !path.ends_with("-shm") && !layer.is_hidden(path) &&
             !same_version(now, layer.baseline().at(path)) && !same_version(now, layer.at(path));
    });
    const bool is_whole = std::ranges::none_of(
        changes.left_out, [&](const LeftOut& entry) { return contains(files, entry.path); });
    for (const std::string& path : files) {
      if (!listed.contains(path)) {
        if (!is_whole) continue;
        const Version own = layer.at(path);
        const Version theirs = host.at(path);
        if (own.is_directory() || theirs.is_directory() || same_version(own, theirs)) continue;
        listed.emplace(path, changes.pending.size());
        changes.pending.push_back({&layer, path, layer.baseline().at(path), own, theirs, own});
      }
      Change& change = changes.pending[listed.at(path)];
      change.group = database;
      change.is_database = true;
      if (!is_whole) {
        change.conflict = "a part of its database is left out";
      } else if (!host_has_changed) {
        change.conflict.clear();
      } else if (change.conflict.empty()) {
        change.conflict = "its database was changed on the host too";
      }
    }
  }
  if (!databases.empty())
    std::ranges::stable_sort(changes.pending, precedes_in_tree, &Change::path);
}

}  // namespace redoubt::workspace
