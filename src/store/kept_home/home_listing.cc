#include "store/kept_home/home_listing.h"

#include <algorithm>

#include "base/path.h"
#include "base/units.h"
#include "policy/kept_paths.h"
#include "policy/never_kept.h"
#include "workspace/database_names.h"
#include "workspace/overlay_marks.h"

namespace redoubt::store {
namespace {

constexpr size_t kMostListedEntries = 100'000;
constexpr size_t kLongestKeptPath = 1024;
constexpr uint64_t kLargestKeptFile = 1024 * kMiB;

class HomeLister {
 public:
  explicit HomeLister(const KeptSelection& selection) : excluded_(selection.excluded) {
    std::ranges::copy_if(
        selection.paths, std::back_inserter(paths_),
        [](const policy::KeptPath& path) { return path.kind != policy::KeptPath::Kind::kCache; });
  }

  Result<HomeListing> run(const Directory& tree) {
    if (!paths_.empty()) TRY(list(tree, ""));
    return std::move(listing_);
  }

 private:
  Result<> list(const Directory& directory, const std::string& above) {
    for (const DirectoryEntry& found : TRY(directory.entries())) {
      const std::string path = join_path(above, found.name);
      const policy::KeptPath* kept = policy::find_kept_path(paths_, path);
      // A database's latest writes are in its side files.
      if (kept == nullptr) kept = policy::find_kept_path(paths_, workspace::database_of(path));
      const auto is_ahead = [&](const policy::KeptPath& one) {
        return policy::leads_to_pattern(path, one.pattern);
      };
      if ((kept == nullptr && std::ranges::none_of(paths_, is_ahead)) || is_excluded(path))
        continue;
      if (++count_ > kMostListedEntries) {
        return fail(concat("conversations and memory have more than ", kMostListedEntries,
                           " files, as in ", directory.path()),
                    "remove some, or list their directory under filesystem.keep.caches");
      }
      const workspace::Entry entry = TRY(workspace::examine(directory, found.name));
      if (!entry.is_directory() || path.size() > kLongestKeptPath) {
        add_leaf(path, entry, kept);
        continue;
      }
      const Directory inner = TRY(open_despite_mode(directory, found.name));
      listing_.directories.insert(path);
      if (workspace::is_opaque(inner)) listing_.covered.insert(path);
      TRY(list(inner, path));
    }
    return {};
  }

  bool is_excluded(const std::string& path) const {
    return std::ranges::any_of(excluded_,
                               [&](const std::string& place) { return is_within(path, place); });
  }

  static std::string why_refused(const std::string& path, const workspace::Entry& entry,
                                 const policy::KeptPath* kept) {
    if (entry.is_link()) return "it is a link";
    if (kept == nullptr) return {};
    if (path.size() > kLongestKeptPath) return "its path is too long";
    if (!entry.is_file()) return {};
    if (entry.size > kLargestKeptFile) return "it is larger than " + format_bytes(kLargestKeptFile);
    return policy::why_never_saved(path, kept->pattern);
  }

  void add_leaf(const std::string& path, const workspace::Entry& entry,
                const policy::KeptPath* kept) {
    listing_.covered.insert(path);
    if (std::string reason = why_refused(path, entry, kept); !reason.empty()) {
      listing_.refused[path] = std::move(reason);
    } else if (kept != nullptr && entry.is_file() && !path.ends_with("-shm")) {
      // SQLite makes its shared-memory file anew.
      listing_.files[path] = {entry, kept->kind};
    }
  }

  std::vector<policy::KeptPath> paths_;
  const Strings& excluded_;
  HomeListing listing_;
  size_t count_ = 0;
};

}  // namespace

workspace::Entry HomeListing::entry_of(const std::string& path) const {
  const auto found = files.find(path);
  return found == files.end() ? workspace::Entry() : found->second.entry;
}

bool HomeListing::lets_through(const std::string& path) const {
  for (std::string at = path; !at.empty(); at = parent_path(at)) {
    if (covered.contains(at)) return false;
  }
  return !directories.contains(path);
}

Result<HomeListing> list_home(const Directory& tree, const KeptSelection& selection) {
  return HomeLister(selection).run(tree);
}

Result<Directory> open_despite_mode(const Directory& parent, const std::string& name) {
  if (const workspace::Entry entry = TRY(workspace::examine(parent, name));
      entry.is_directory() && (entry.mode & S_IRWXU) != S_IRWXU) {
    TRY(change_mode(parent.fd(), name, entry.mode | S_IRWXU));
  }
  return parent.subdirectory(name);
}

bool same_stamp(const workspace::Entry& left, const workspace::Entry& right) {
  if (!left.is_file() || !right.is_file()) return left.is_file() == right.is_file();
  return left.size == right.size && left.modified_ns == right.modified_ns;
}

}  // namespace redoubt::store
